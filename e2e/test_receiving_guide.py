"""The snippets in docs/receiving.md do what the guide says."""

# Running the guide's own code is the point here.
# ruff: noqa: S102

import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from functools import partial

import pytest
from standardwebhooks import WebhookVerificationError

from harness import manual
from harness.process import PATIENCE_SECONDS, running
from harness.sending import LISTENING
from harness.server import REPOSITORY
from harness.verifiers import standardwebhooks_from_pypi


def blocks(heading, language):
    return manual.blocks("receiving.md", heading, language)


@pytest.fixture
def shell(tmp_path):
    return partial(manual.shell, tmp_path)


@pytest.fixture
def key(server):
    return server.post("/v1/api-keys", role="admin", scopes=["webhooks:manage"])["key"]


@pytest.fixture
def call(shell, server, key):
    def call(commands, **variables):
        return json.loads(shell(commands, BASE=f"http://{server.address}", KEY=key, **variables))

    return call


@pytest.fixture
def webhook(call, receiver):
    return call(blocks("Registering", "sh")[0], URL=receiver.url)


@pytest.fixture
def delivery(server, receiver, webhook):
    server.post("/v1/events", type="invoice.paid", data={"total": 42})
    return receiver.next_delivery()


@pytest.fixture
def code():
    """The names that the guide's Python defines, over an empty database."""
    with closing(sqlite3.connect(":memory:")) as db:
        names = {"db": db}
        headings = ("Storing and answering", "Batches", "Stale events", "Reconciling with the feed")
        for heading in headings:
            exec(*blocks(heading, "python"), names)
        yield names


def test_a_registered_webhook_gets_its_test(call, webhook, receiver):
    outcome = call(blocks("Registering", "sh")[1], WEBHOOK=webhook["id"])

    assert outcome["status_code"] == 204
    assert standardwebhooks_from_pypi(receiver.next_delivery(), webhook["secret"])


def test_the_python_snippet_verifies(webhook, delivery):
    [snippet] = blocks("Verifying a delivery", "python")
    names = {"secret": webhook["secret"], "raw_body": delivery.body, "headers": delivery.headers}

    exec(snippet, names)
    assert names["event"]["data"] == {"total": 42}
    with pytest.raises(WebhookVerificationError):
        exec(snippet, names | {"raw_body": delivery.body + b"\n"})


def test_the_javascript_snippet_verifies(webhook, delivery):
    [snippet] = blocks("Verifying a delivery", "js")

    def run(body):
        given = json.dumps([webhook["secret"], body.decode(), delivery.headers])
        script = f"const [secret, rawBody, headers] = {given};\n{snippet}console.log(event.type);"
        return subprocess.run(
            ["node", "--input-type=module", "--eval", script],
            cwd=REPOSITORY / "e2e",
            capture_output=True,
            check=False,
            text=True,
            timeout=PATIENCE_SECONDS,
        )

    assert run(delivery.body).stdout == "invoice.paid\n"
    assert "WebhookVerificationError" in run(delivery.body + b"\n").stderr


def test_openssl_gives_the_worked_signatures(shell):
    [headers] = blocks("A worked signature", "http")

    standard, earlier = shell("".join(blocks("A worked signature", "sh"))).splitlines()

    assert f"webhook-signature: v1,{standard}\n" in headers
    assert f",v1={earlier.split()[-1]}\n" in headers


def test_sign_gives_the_worked_headers_and_verify_accepts_them(shell, tmp_path):
    values = blocks("A worked signature", "sh")[0]

    shell(values + blocks("When a signature does not match", "sh")[0])

    assert [(tmp_path / "headers.txt").read_text()] == blocks("A worked signature", "http")


def test_a_delivery_signed_by_hand_is_taken_by_a_receiver(shell, tmp_path):
    values = blocks("A worked signature", "sh")[0]
    secret, event_id = shell(values + 'echo "$SECRET" "$ID"').split()
    command = [sys.executable, str(REPOSITORY / "examples/python/receiver.py")]

    with running(command, tmp_path, WEBHOOK_SECRETS=secret, PORT="0") as process:
        url = f"http://{process.expect(LISTENING)[1]}/"
        status = shell(values + blocks("When a signature does not match", "sh")[1], URL=url)
        assert status == "204\n"
        process.expect(f"stored {event_id}\n")


def test_only_an_older_event_about_the_same_object_is_stale(server, code):
    def publish(**members):
        return server.post("/v1/events", type="invoice.paid", **members)

    about_nothing = publish()
    other, older, newer = (publish(object={"type": "invoice", "id": name}) for name in "baa")

    arrivals = [older, newer, newer, older, other, about_nothing]
    assert [code["is_stale"](event) for event in arrivals] == [0, 0, 0, 1, 0, 0]


def test_after_the_rotation_both_secrets_verify(call, server, receiver, webhook):
    rotated = call(*blocks("Rotating the secret", "sh"), WEBHOOK=webhook["id"])
    server.post("/v1/events", type="invoice.paid")
    delivery = receiver.next_delivery()

    assert rotated["secret"] != webhook["secret"]
    assert standardwebhooks_from_pypi(delivery, webhook["secret"])
    assert standardwebhooks_from_pypi(delivery, rotated["secret"])


def test_a_batch_is_verified_whole_and_its_events_are_stored_once(server, receiver, code, webhook):
    server.patch(f"/v1/webhooks/{webhook['id']}", batch={"max_events": 10})
    published = server.post("/v1/events/batch", events=[{"type": "invoice.sent"}] * 3)["data"]
    batch = receiver.next_delivery()

    assert standardwebhooks_from_pypi(batch, webhook["secret"])
    code["store_all"](batch.body, batch.headers)
    code["store_all"](batch.body, batch.headers)

    stored = code["db"].execute("SELECT id FROM events ORDER BY rowid").fetchall()
    assert stored == [(event["id"],) for event in published]


def test_reconciling_stores_what_was_missed_once(server, code, webhook, delivery, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    base = f"http://{server.address}"
    key = server.post("/v1/api-keys", role="member", scopes=["events:read"])["key"]
    delivered = delivery.headers["webhook-id"]
    code["store"](delivered, delivery.body)
    # More than one page.
    missed = server.post("/v1/events/batch", events=[{"type": "invoice.sent"}] * 60)["data"]

    cursor = code["reconcile"](base, key, webhook["id"])
    server.post("/v1/events", type="card.verified")
    missed.append(server.post("/v1/events", type="invoice.voided"))
    code["reconcile"](base, key, webhook["id"], cursor)

    stored = [
        event_id for (event_id,) in code["db"].execute("SELECT id FROM events ORDER BY rowid")
    ]
    assert stored == [delivered, *(event["id"] for event in missed)]
