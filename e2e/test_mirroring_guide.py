"""The commands of the guide to mirroring, from a laptop to being on call, do what it says."""

import json
import socket
import sqlite3
from contextlib import ExitStack, closing
from subprocess import CalledProcessError

import pytest

from harness.manual import blocks, service, shell
from harness.process import wait_for
from harness.sending import LISTENING
from harness.server import REPOSITORY

APP_SECRET = "whsec_" + "Ab12" * 11


class Job:
    def __init__(self, server, folder, stack):
        self.server, self.folder, self.stack = server, folder, stack
        key = server.post("/v1/api-keys", role="admin", scopes=["webhooks:manage", "events:read"])
        self.variables = {"BASE": f"http://{server.address}", "KEY": key["key"]}
        self.variables |= {"APP_SECRET": APP_SECRET, "PORT": "0"}
        self.places = {"examples/": f"{REPOSITORY}/examples/", ":9464": ":0"}
        application = self.start(blocks("receiving.md", "On a laptop")[0])
        self.places["127.0.0.1:4000"] = application.expect(LISTENING)[1]

    def start(self, commands):
        for place, own in self.places.items():
            commands = commands.replace(place, own)
        return self.stack.enter_context(service(self.folder, commands, **self.variables))

    def run(self, commands):
        return shell(self.folder, commands, **self.variables)

    def go_live(self):
        register, self.receive = blocks("receiving.md", "In production")
        with socket.create_server(("127.0.0.1", 0)) as free:
            address = self.places["127.0.0.1:3000"] = f"127.0.0.1:{free.getsockname()[1]}"
        self.variables["URL"] = f"http://{address}/"
        webhook = json.loads(self.run(register))
        self.variables |= {"WEBHOOK": webhook["id"], "SECRET": webhook["secret"]}
        self.variables["HOOKSTEP_RETRY_SCHEDULE"] = "1ms"
        self.inbox = self.start(self.receive)
        self.inbox.expect(LISTENING)

    def publish(self, name, space="hr"):
        card = {"id": name, "title": name.title(), "space": space}
        about = {"type": "card", "id": name}
        return self.server.post(
            "/v1/events", type="card.updated", object=about, data={"card": card}
        )

    def sql(self, statement):
        with closing(sqlite3.connect(self.folder / "help-centre.db")) as db, db:
            return [row[0] for row in db.execute(statement)]

    def has_cards(self, *names):
        def cards():
            return self.sql("SELECT id FROM cards ORDER BY id")

        wait_for(lambda: cards() == list(names), lambda: f"the cards are {cards()}")

    def counts(self, status, count):
        listing = f"hookstep inbox list --json --status {status}"
        wait_for(lambda: len(json.loads(self.run(listing))) == count, lambda: self.run(listing))


@pytest.fixture
def job(server, tmp_path):
    with ExitStack() as stack:
        job = Job(server, tmp_path, stack)
        job.publish("earlier")
        yield job


def test_a_laptop_gets_the_cards_and_loses_one_that_leaves_its_spaces(job):
    job.start(blocks("receiving.md", "On a laptop")[1])
    job.publish("moved")
    job.has_cards("earlier", "moved")
    job.publish("moved", space="sales")
    job.has_cards("earlier")


def test_a_rejected_event_is_found_explained_and_replayed(job):
    job.go_live()
    job.has_cards("earlier")
    job.sql("""CREATE TRIGGER bug BEFORE INSERT ON cards WHEN new.id = 'bad'
        BEGIN SELECT raise(ABORT, 'a bug'); END""")
    job.variables["ID"] = job.publish("bad")["id"]
    job.counts("failed", 1)
    [status] = blocks("inbox.md", "On call")
    look, replay = blocks("inbox.md", "The handler rejects an event")

    with pytest.raises(CalledProcessError) as failure:
        job.run(status)
    assert "replay --status failed" in failure.value.output
    assert "a bug" in job.run(look)

    job.sql("DROP TRIGGER bug")
    job.run(replay)
    job.has_cards("bad", "earlier")
    assert "All is well" in job.run(status)


def test_a_week_is_replayed_into_an_empty_table(job):
    job.go_live()
    job.publish("later")
    job.counts("handled", 2)
    job.sql("DELETE FROM cards")

    said = job.run(*blocks("inbox.md", "The handler was wrong all week"))

    assert said.splitlines() == ["Would queue 2 events.", "Queued 2 events."]
    job.has_cards("earlier", "later")


def test_a_backup_opens_and_catches_up_from_the_feed(job):
    job.go_live()
    job.counts("handled", 1)
    job.run(*blocks("inbox.md", "The machine is lost"))
    job.publish("later")
    job.counts("handled", 2)
    job.inbox.kill()
    job.sql("DELETE FROM cards")

    job.start(job.receive.rstrip() + " --data-dir inbox-backup")

    job.has_cards("later")
