"""The three example receivers behave alike, and work with the real sender."""

import base64
import json
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from http.client import HTTPConnection

import pytest

from harness.process import PATIENCE_SECONDS, environment, running
from harness.sending import LISTENING, post, signed_by_pypi, signed_with_x_kb
from harness.server import BINARY, REPOSITORY

EXAMPLES = {
    "node": ["node", str(REPOSITORY / "examples/node/receiver.js")],
    "python": [sys.executable, str(REPOSITORY / "examples/python/receiver.py")],
    "rust": [str(BINARY.with_name("hookstep-example-receiver"))],
}
SECRET, OTHER_SECRET = "whsec_" + "Ab12" * 11, "whsec_" + "Cd34" * 11
BODY = json.dumps(
    {
        "id": "evt_1",
        "type": "invoice.paid",
        "created_at": "2026-10-05T10:00:00.000000Z",
        "org_id": 1,
        "api_version": "1.0.0",
    }
)


@pytest.fixture(params=EXAMPLES)
def command(request):
    return EXAMPLES[request.param]


@pytest.fixture
def example(command, tmp_path):
    """Every start within a test has the same database."""

    @contextmanager
    def start(*secrets):
        settings = {"WEBHOOK_SECRETS": ",".join(secrets), "DATABASE": str(tmp_path / "events")}
        with running(command, tmp_path, PORT="0", **settings) as process:
            yield process, process.expect(LISTENING)[1]

    return start


def call(server, method, path, **members):
    body = json.dumps(members) if members else None
    with closing(HTTPConnection(server.address, timeout=PATIENCE_SECONDS)) as connection:
        connection.request(method, path, body, {"Authorization": f"Bearer {server.operator_key}"})
        response = connection.getresponse()
        assert response.status == 200, response.read()
        return json.load(response)


def register(server, address, secret=SECRET):
    webhook = server.post("/v1/webhooks", url=f"http://{address}/in", events=["*"], secret=secret)
    return f"/v1/webhooks/{webhook['id']}"


def publish(server):
    return server.post("/v1/events", type="invoice.paid", data={"note": "Zoë, 東京 🎉"})["id"]


def answer_to_a_test(server, webhook):
    return server.post(f"{webhook}/test")["status_code"]


def now():
    return int(time.time())


def test_an_event_is_stored_once_even_across_a_restart(example, server):
    with example(SECRET) as (process, address):
        webhook = register(server, address)
        event_id = publish(server)
        process.expect(f"stored {event_id}\n")

        [delivery] = call(server, "GET", f"{webhook}/deliveries")["data"]
        redeliver = f"{webhook}/deliveries/{delivery['id']}/redeliver"
        server.post(redeliver)
        process.expect(f"duplicate {event_id}\n")

    with example(SECRET) as (process, address):
        call(server, "PATCH", webhook, url=f"http://{address}/in")
        server.post(redeliver)
        process.expect(f"duplicate {event_id}\n")
        assert "stored" not in process.output()


def test_with_two_secrets_nothing_is_refused_during_a_rotation(example, server):
    with example(OTHER_SECRET, SECRET) as (_, address):
        webhook = register(server, address)
        assert answer_to_a_test(server, webhook) == 204
        server.post(f"{webhook}/rotate-secret", secret=OTHER_SECRET)
        assert answer_to_a_test(server, webhook) == 204
        server.post(f"{webhook}/revoke-previous-secret")
        assert answer_to_a_test(server, webhook) == 204


def test_the_old_secret_works_until_it_is_revoked(example, server):
    with example(SECRET) as (_, address):
        webhook = register(server, address)
        server.post(f"{webhook}/rotate-secret")
        assert answer_to_a_test(server, webhook) == 204
        server.post(f"{webhook}/revoke-previous-secret")
        assert answer_to_a_test(server, webhook) == 400


@pytest.mark.parametrize("encode", [base64.b64encode, base64.urlsafe_b64encode])
def test_an_unpadded_secret_works_in_either_alphabet(example, server, encode):
    secret = "whsec_" + encode(b"\xfb\xff" * 16).decode().rstrip("=")
    with example(secret) as (_, address):
        assert answer_to_a_test(server, register(server, address, secret)) == 204


def test_x_kb_signature_alone_is_enough_and_the_id_comes_from_the_body(example, server, receiver):
    webhook = server.post("/v1/webhooks", url=receiver.url, events=["*"], secret=SECRET)
    server.post(f"/v1/webhooks/{webhook['id']}/rotate-secret")
    event_id = publish(server)
    sent = receiver.next_delivery()
    headers = {"x-kb-signature": sent.headers["x-kb-signature"], "webhook-id": "evt_unsigned"}

    with example(SECRET) as (process, address):
        assert post(address, replace(sent, headers=headers)) == 204
        assert post(address, sent) == 204
        process.expect(f"stored {event_id}\nduplicate {event_id}\n")


@pytest.mark.parametrize("sign", [signed_by_pypi, signed_with_x_kb])
def test_only_a_genuine_recent_delivery_is_stored(example, sign):
    genuine = sign(SECRET, "evt_1", now() - 240, BODY)
    refused = {
        "wrong secret": sign(OTHER_SECRET, "evt_1", now(), BODY),
        "old": sign(SECRET, "evt_1", now() - 301, BODY),
        "from the future": sign(SECRET, "evt_1", now() + 360, BODY),
        "changed body": replace(genuine, body=genuine.body + b"\n"),
        "unsigned": replace(genuine, headers={}),
        "garbled": replace(genuine, headers=dict.fromkeys(genuine.headers, "t=é,v1=é v1,é")),
    }
    with example(SECRET) as (process, address):
        statuses = {name: post(address, delivery) for name, delivery in refused.items()}
        assert statuses == dict.fromkeys(refused, 400)
        assert post(address, genuine) == 204
        process.expect("stored evt_1\n")
        assert "duplicate" not in process.output()


def test_a_wrong_webhook_signature_is_not_rescued_by_x_kb_signature(example):
    wrong = signed_by_pypi(OTHER_SECRET, "evt_1", now(), BODY)
    right = signed_with_x_kb(SECRET, "evt_1", now(), BODY)
    with example(SECRET) as (_, address):
        assert post(address, replace(wrong, headers=wrong.headers | right.headers)) == 400


def test_a_body_over_17_mib_is_refused(example):
    with (
        example(SECRET) as (_, address),
        closing(HTTPConnection(address, timeout=PATIENCE_SECONDS)) as connection,
    ):
        # A receiver may answer and hang up before the body is through.
        with suppress(ConnectionError):
            connection.request("POST", "/", bytes((17 << 20) + 1))
        assert connection.getresponse().status == 413


def test_the_largest_event_is_stored(example):
    body = json.dumps(json.loads(BODY) | {"data": "x" * (16 << 20)})
    with example(SECRET) as (_, address):
        assert post(address, signed_with_x_kb(SECRET, "evt_1", now(), body)) == 204


def test_an_event_that_cannot_be_stored_gets_503_with_retry_after(example, tmp_path):
    delivery, store = signed_by_pypi(SECRET, "evt_1", now(), BODY), tmp_path / "events"
    with (
        example(SECRET) as (_, address),
        closing(HTTPConnection(address, timeout=PATIENCE_SECONDS)) as connection,
    ):
        if store.is_dir():
            shutil.rmtree(store)
        else:
            with closing(sqlite3.connect(store)) as database:
                database.execute("DROP TABLE events")
        connection.request("POST", "/", delivery.body, delivery.headers)
        response = connection.getresponse()
        assert (response.status, response.getheader("Retry-After")) == (503, "30")


def test_it_does_not_start_with_an_empty_secret(command, tmp_path):
    settings = environment(WEBHOOK_SECRETS="", PORT="0", DATABASE=str(tmp_path / "events"))
    ended = subprocess.run(
        command, env=settings, capture_output=True, check=False, timeout=PATIENCE_SECONDS
    )

    assert ended.returncode != 0
    assert b"listening" not in ended.stdout
