"""An upgrade from the last release, while it runs under load, loses nothing on either engine.

`scripts/test-install upgrade` runs this beside a PostgreSQL, with that release in RELEASED_BINARY.
The file's name keeps it out of the ordinary run, which has no such binary.
"""

import json
import os
import re
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from http.client import HTTPConnection, HTTPException
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from threading import Event

import pytest

from harness.listener import listening
from harness.process import PATIENCE_SECONDS, environment, running, wait_for
from harness.receiver import Delivery
from harness.sending import LISTENING
from harness.server import BINARY, LOOPBACK, REPOSITORY, Server
from harness.store import new_store
from harness.verifiers import standardwebhooks_from_pypi as is_signed

OLD = Path(os.environ["RELEASED_BINARY"]).resolve(strict=True)
NEW = BINARY.resolve(strict=True)

# A failing webhook keeps trying all through the test, and is neither exhausted nor paused.
SERVE = ["serve", *LOOPBACK, "--retry-schedule", ",".join(["1s"] * 300), "--pause-after", "1000"]
ANY_PORT = "127.0.0.1:0"
EVENTS_IN_A_PHASE = 40
MOST_REQUESTS_OF_A_PUBLISHER = 10_000
SECONDS_BETWEEN_REQUESTS = 0.05


@dataclass
class Site:
    """A store, and the processes around it."""

    folder: Path
    variables: dict[str, str]
    processes: ExitStack
    operator_key: str | None

    @property
    def database(self):
        return self.variables.get("HOOKSTEP_DATABASE_URL")

    def start(self, binary, *arguments, **variables):
        command = [str(binary), *arguments]
        return self.processes.enter_context(running(command, self.folder, **variables))

    def serve(self, binary, address=ANY_PORT):
        process = self.start(binary, *SERVE, HOOKSTEP_LISTEN=address, **self.variables)
        address = process.expect(LISTENING)[1]
        self.operator_key = self.operator_key or process.expect(r"Operator key: (\S+)\n")[1]
        return Server(address, self.operator_key, process)

    def serve_the_release(self):
        return [self.serve(OLD) for _ in range(2 if self.database else 1)]

    def refusal_to_serve(self, binary):
        process = self.start(binary, *SERVE, HOOKSTEP_LISTEN=ANY_PORT, **self.variables)
        assert process.child.wait(PATIENCE_SECONDS) == 1, process.output()
        return process.output()

    def run(self, *command, **variables):
        return subprocess.check_output(
            command,
            cwd=self.folder,
            env=environment(**self.variables, **variables),
            text=True,
            timeout=PATIENCE_SECONDS,
        )

    def back_up(self):
        """By the command in the manual's steps, with the release that is still installed."""
        manual = (REPOSITORY / "docs/operations.md").read_text(encoding="utf-8")
        program = "pg_dump" if self.database else "hookstep backup"
        command = re.search(rf"{program} .*before-upgrade.*", manual)[0]
        command = command.replace("/var/lib/hookstep", "hookstep-data").replace("/backups/", "")
        self.run("bash", "-ec", f'hookstep() {{ "$0" "$@"; }}; {command}', OLD)
        [backup] = self.folder.glob("*.dump" if self.database else "*.db")
        return backup

    def contents(self):
        """The schema and the rows, less those that an idle server keeps renewing."""
        if self.database:
            leases = [f"--exclude-table-data=hookstep.{it}" for it in ["servers", "leases", "news"]]
            dump = self.run("pg_dump", *leases, self.database).splitlines()
            return [
                line for line in dump if not re.match(r"\\(un)?restrict |SELECT .*setval", line)
            ]
        file = self.folder / "hookstep-data/hookstep.db"
        with closing(sqlite3.connect(f"{file.as_uri()}?mode=ro", uri=True)) as store:
            return [*store.execute("PRAGMA user_version"), *store.iterdump()]


@pytest.fixture(params=["sqlite", "postgres"])
def site(request, tmp_path):
    """On SQLite the release generates both keys, and on PostgreSQL it is given them."""
    variables = {}
    if request.param == "postgres":
        variables = new_store()
        assert "HOOKSTEP_DATABASE_URL" in variables, "run this under scripts/with-postgres"
    with ExitStack() as processes:
        yield Site(tmp_path, variables, processes, variables.get("HOOKSTEP_OPERATOR_KEY"))


def stop(process):
    process.child.terminate()
    assert process.child.wait(PATIENCE_SECONDS) == 0, process.output()


@dataclass
class Receiver:
    """Unlike the harness's, it tells what it took from what it refused."""

    url: str = ""
    is_down: bool = False
    taken: list[Delivery] = field(default_factory=list)
    refused: list[Delivery] = field(default_factory=list)

    def events(self):
        return [json.loads(delivery.body) for delivery in self.taken]

    def wait_until(self, condition):
        wait_for(condition, lambda: f"took {len(self.taken)} and refused {len(self.refused)}")

    def wait_for_a_refusal(self):
        before = len(self.refused)
        self.wait_until(lambda: len(self.refused) > before)

    def wait_to_have(self, count):
        """Patient for as long as deliveries keep coming."""
        while (before := len(self.taken)) < count:
            self.wait_until(lambda before=before: len(self.taken) > before)


@contextmanager
def receiving():
    receiver = Receiver()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            headers = {name.lower(): value for name, value in self.headers.items()}
            delivery = Delivery(headers, self.rfile.read(int(headers["content-length"])))
            kept, status = (receiver.refused, 503) if receiver.is_down else (receiver.taken, 204)
            kept.append(delivery)
            self.send_response(status)
            self.end_headers()

        def log_message(self, *_):
            pass

    with listening(Handler) as origin:
        receiver.url = f"{origin}/"
        yield receiver


def publish(address, key, event, headers=None):
    """Returns the receipt, or None if the server is away or asks for another try."""
    headers = {"Authorization": f"Bearer {key}"} | (headers or {})
    with (
        suppress(OSError, HTTPException),
        closing(HTTPConnection(address, timeout=PATIENCE_SECONDS)) as connection,
    ):
        connection.request("POST", "/v1/events", json.dumps(event), headers)
        response = connection.getresponse()
        reply = json.loads(response.read())
        assert response.status in {202, 429, 503}, reply
        return reply if response.status == 202 else None
    return None


class Load:
    """Two publishers, which repeat each event under its key until a server acknowledges it."""

    def __init__(self, addresses, key):
        self.acknowledged = []
        self.unanswered = []
        self._addresses, self._key, self._ending = addresses, key, Event()

    def __enter__(self):
        self._threads = ThreadPoolExecutor()
        self._publishers = [self._threads.submit(self._publish, name) for name in ["a", "b"]]
        return self

    def __exit__(self, *_):
        self._ending.set()
        self._threads.shutdown()
        for publisher in self._publishers:
            publisher.result()

    def _publish(self, name):
        number = 0
        for request in range(MOST_REQUESTS_OF_A_PUBLISHER):
            event = {
                "type": "card.updated",
                "object": {"type": "card", "id": f"{name}{number % 3}"},
                "data": {"publisher": name, "number": number},
                "idempotency_key": f"{name}-{number}",
            }
            address = self._addresses[request % len(self._addresses)]
            if receipt := publish(address, self._key, event):
                self.acknowledged.append(event | receipt)
                number += 1
            else:
                self.unanswered.append(event)
            if self._ending.wait(SECONDS_BETWEEN_REQUESTS):
                return

    def go_on(self):
        goal = len(self.acknowledged) + EVENTS_IN_A_PHASE
        wait_for(lambda: len(self.acknowledged) >= goal, lambda: "publishing has stalled")

    def wait_for_a_failure(self):
        before = len(self.unanswered)
        wait_for(lambda: len(self.unanswered) > before, lambda: "no publish has failed")


def essence(events):
    return [(event["id"], event["object"]["id"], event["data"]) for event in events]


def by_object(events):
    return sorted(events, key=lambda event: event["object"]["id"])


def read_feed(reader, cursor=None):
    """The events after `cursor`, and the cursor after them."""
    events = []
    for _ in range(MOST_REQUESTS_OF_A_PUBLISHER):
        page = reader.get(
            "/v1/webhook-events?type=card.*" + (f"&cursor={cursor}" if cursor else "")
        )
        events, cursor = events + page["data"], page["next_cursor"]
        if not page["has_more"]:
            return events, cursor
    pytest.fail("the feed has no end")


def test_an_upgrade_under_load_loses_nothing(site):
    old = site.serve_the_release()
    api, addresses = old[0], [server.address for server in old]
    publish_key, feed_key = (
        api.post("/v1/api-keys", role="member", scopes=[scope])["key"]
        for scope in ["events:publish", "events:read"]
    )
    reader = replace(api, operator_key=feed_key)
    as_the_operator = {"HOOKSTEP_URL": f"http://{api.address}", "HOOKSTEP_KEY": api.operator_key}

    names = ["failing", "paused", "rotated", "overlapping", "inbox"]
    receivers = {name: site.processes.enter_context(receiving()) for name in names}
    failing, paused, rotated, overlapping, application = receivers.values()

    def register(url, **settings):
        return api.post("/v1/webhooks", url=url, events=["card.*"], **settings)

    webhooks = {name: register(receivers[name].url) for name in ["failing", "paused", "rotated"]}
    webhooks["overlapping"] = register(overlapping.url, max_in_flight=4)
    # The inbox needs its webhook's secret to start, and has an address only then.
    webhooks["inbox"] = register(application.url)
    paths = {name: f"/v1/webhooks/{webhook['id']}" for name, webhook in webhooks.items()}

    def receive(binary, address, *flags):
        return site.start(
            binary,
            *["receive", "--listen", address, "--forward-to", application.url],
            *["--events", "card.*", "--retry-schedule", "500ms"],
            *["--feed-url", f"http://{api.address}", *flags],
            HOOKSTEP_SECRET=webhooks["inbox"]["secret"],
            HOOKSTEP_FEED_KEY=feed_key,
        )

    old_inbox = receive(OLD, ANY_PORT)
    inbox_address = old_inbox.expect(LISTENING)[1]
    api.patch(paths["inbox"], url=f"http://{inbox_address}/")
    api.post(f"{paths['paused']}/pause")
    newer_secret = api.post(f"{paths['rotated']}/rotate-secret")["secret"]
    failing.is_down = True
    under_a_header = [publish_key, {"type": "note.added"}, {"Idempotency-Key": "request-1"}]
    first_reply = publish(api.address, *under_a_header)
    assert first_reply

    with Load(addresses, publish_key) as load:
        load.go_on()
        read_before, cursor = read_feed(reader)
        application.wait_to_have(1)
        application.is_down = overlapping.is_down = True
        for receiver in [failing, overlapping, application]:
            receiver.wait_for_a_refusal()

        # The manual's steps: stop every server, back up, start the new ones, and then the inbox.
        for server in old:
            load.go_on()
            assert "stop" in site.refusal_to_serve(NEW)
            stop(server.process)
        load.wait_for_a_failure()
        site.back_up()
        for address in addresses:
            new = site.serve(NEW, address)
            assert ("upgraded the store" in new.process.output()) == (address == addresses[0])
            load.go_on()
        stop(old_inbox)
        load.go_on()
        receive(NEW, inbox_address, "--webhook", webhooks["inbox"]["id"]).expect(LISTENING)

        failing.wait_for_a_refusal()
        listed = site.run(NEW, "webhooks", "list", "--org", "*", "--json", **as_the_operator)
        statuses = {webhook["id"]: webhook["status"] for webhook in json.loads(listed)}
        assert statuses == {
            webhook["id"]: "paused" if name == "paused" else "active"
            for name, webhook in webhooks.items()
        }
        assert paused.taken == []
        failing.is_down = overlapping.is_down = application.is_down = False
        api.post(f"{paths['paused']}/resume")
        load.go_on()

    published = sorted(load.acknowledged, key=lambda event: event["created_at"])
    for name, receiver in receivers.items():
        receiver.wait_to_have(len(published))
        wait_for(lambda name=name: api.get(paths[name])["pending"] == 0, lambda name=name: name)
        arrange = by_object if receiver is overlapping else list
        assert essence(arrange(receiver.events())) == essence(arrange(published)), name
        assert all(is_signed(it, webhooks[name]["secret"]) for it in receiver.taken), name
    assert all(is_signed(delivery, newer_secret) for delivery in rotated.taken)
    for receiver in [failing, paused, rotated]:
        assert [it["sequence"] for it in receiver.events()] == list(range(1, len(published) + 1))
    attempts = [int(it.headers["x-kb-attempt"]) for it in [*failing.refused, failing.taken[0]]]
    assert attempts == list(range(1, len(attempts) + 1))

    assert publish(api.address, *under_a_header) == first_reply
    repeat = {name: published[0][name] for name in ["type", "object", "data", "idempotency_key"]}
    assert publish(api.address, publish_key, repeat)["id"] == published[0]["id"]
    read_after, _ = read_feed(reader, cursor)
    assert read_before
    assert essence(read_before + read_after) == essence(published)
    found = reader.get("/v1/webhook-events?object_id=a0&limit=1000")["data"]
    assert essence(found) == essence(it for it in published if it["object"]["id"] == "a0")


def test_a_new_server_beside_an_old_one_changes_nothing_and_says_so(site):
    old = site.serve(OLD)
    receiver = site.processes.enter_context(receiving())
    webhook = old.post("/v1/webhooks", url=receiver.url, events=["*"], description="Billing")
    old.post(f"/v1/webhooks/{webhook['id']}/pause")
    event = old.post("/v1/events", type="card.updated")
    before = site.contents()
    assert "Billing" in str(before)

    refusal = site.refusal_to_serve(NEW)

    assert ("stop all of those first" if site.database else "stop it") in refusal
    assert site.contents() == before
    old.post(f"/v1/webhooks/{webhook['id']}/resume")
    receiver.wait_to_have(1)
    assert receiver.events()[0]["id"] == event["id"]


def test_the_release_refuses_an_upgraded_store_and_goes_on_from_the_backup(site):
    old = site.serve(OLD)
    receiver = site.processes.enter_context(receiving())
    webhook = old.post("/v1/webhooks", url=receiver.url, events=["*"])
    old.post(f"/v1/webhooks/{webhook['id']}/pause")
    event = old.post("/v1/events", type="card.updated")
    stop(old.process)
    backup = site.back_up()
    stop(site.serve(NEW).process)

    assert "newer" in site.refusal_to_serve(OLD)

    if site.database:
        site.run("psql", "-Xqc", "DROP SCHEMA hookstep CASCADE", site.database)
        site.run("pg_restore", "--dbname", site.database, backup)
        site.run(OLD, "restore")
    else:
        site.run(OLD, "restore", "--from", backup)
    site.serve(OLD).post(f"/v1/webhooks/{webhook['id']}/resume")
    receiver.wait_to_have(1)
    assert receiver.events()[0]["id"] == event["id"]
    assert is_signed(receiver.taken[0], webhook["secret"])
