"""Verifying what the server really delivers."""

import base64
import json
from functools import partial

import pytest
from drivers import Failure, once_a_language

OTHER_SECRET = "whsec_" + base64.b64encode(b"a secret of another webhook").decode()

pytestmark = once_a_language


@pytest.fixture
def register(server, receiver):
    return partial(server.post, "/v1/webhooks", url=receiver.url, events=["*"])


@pytest.fixture
def deliver(server, receiver):
    def deliver(data=None):
        server.post("/v1/events", type="invoice.paid", data=data or {"total": 42})
        return receiver.next_delivery()

    return deliver


@pytest.fixture
def verify(language):
    return partial(language.run, "verify")


def test_a_delivery_gives_its_event(each_store, verify, register, deliver):
    secret = register()["secret"]
    delivery = deliver({"id": 2**64 + 1, "name": "żółć 🎉"})
    shouted = {name.upper(): value for name, value in delivery.headers.items()}

    assert verify(delivery.body, delivery.headers, secret) == [json.loads(delivery.body)]
    assert verify(delivery.body.decode(), shouted, [secret])[0]["data"]["id"] == 2**64 + 1


def test_a_batch_gives_its_events_in_order(each_store, verify, register, server, receiver):
    secret = register(batch={"max_events": 3, "max_wait_ms": 60_000})["secret"]
    receipts = server.post("/v1/events/batch", events=[{"type": "a"}] * 3)["data"]
    batch = receiver.next_delivery()
    # The signature does not cover it.
    assert batch.headers.pop("webhook-batch-size") == "3"

    events = verify(batch.body, batch.headers, secret)

    assert [event["id"] for event in events] == [receipt["id"] for receipt in receipts]
    with pytest.raises(Failure, match="matches no secret"):
        verify(batch.body.replace(b'"sequence":3', b'"sequence":4'), batch.headers, secret)


def test_either_secret_verifies_until_a_rotation_ends(verify, register, deliver, server):
    webhook = register()
    old = webhook["secret"]
    new = server.post(f"/v1/webhooks/{webhook['id']}/rotate-secret")["secret"]
    during = deliver()
    server.post(f"/v1/webhooks/{webhook['id']}/revoke-previous-secret")
    after = deliver()

    assert verify(during.body, during.headers, old) == verify(during.body, during.headers, new)
    assert verify(after.body, after.headers, [old, new]) == [json.loads(after.body)]
    with pytest.raises(Failure, match="matches no secret"):
        verify(after.body, after.headers, old)


def test_a_timestamp_may_be_300_seconds_off_and_no_more(verify, register, deliver):
    secret = register()["secret"]
    delivery = deliver()
    sent = int(delivery.headers["webhook-timestamp"])

    for sign in (1, -1):
        assert verify(delivery.body, delivery.headers, secret, now=sent + sign * 300)
        with pytest.raises(Failure, match="over 300 seconds"):
            verify(delivery.body, delivery.headers, secret, now=sent + sign * 301)


def test_a_changed_delivery_is_refused(verify, register, deliver):
    secret = register()["secret"]
    delivery = deliver()
    body, headers = delivery.body, delivery.headers
    signature, timestamp = headers["webhook-signature"], headers["webhook-timestamp"]
    changes = [
        (body + b"\n", headers, secret),
        (b"\xff", headers, secret),
        (body, headers, OTHER_SECRET),
        (body, {}, secret),
        (body, headers | {"webhook-id": "evt_other"}, secret),
        (body, headers | {"webhook-timestamp": str(int(timestamp) + 1)}, secret),
        (body, headers | {"webhook-timestamp": f"{timestamp}x"}, secret),
        (body, headers | {"webhook-signature": signature[:-4]}, secret),
        (body, headers | {"webhook-signature": signature.replace("v1,", "v2,")}, secret),
        (body, headers | {"webhook-signature": "v1,é"}, secret),
    ]

    for arguments in changes:
        with pytest.raises(Failure) as raised:
            verify(*arguments)
        assert raised.value.name == "VerificationError"


def test_the_start_of_a_body_cannot_be_moved_into_the_id(language, register, deliver):
    secret = register()["secret"]
    later = 4_000_000_000
    delivery = deliver({"note": f".{later}.the rest"})
    headers = delivery.headers
    start, rest = delivery.body.decode().split(f".{later}.")
    moved = {
        "webhook-id": f"{headers['webhook-id']}.{headers['webhook-timestamp']}.{start}",
        "webhook-timestamp": str(later),
    }

    with pytest.raises(Failure, match=r"^webhook-id") as raised:
        language.run("verify_signature", rest, headers | moved, secret, now=later)
    assert raised.value.name == "VerificationError"


def test_a_mistake_of_the_receiver_is_not_blamed_on_the_sender(verify, register, deliver):
    secret = register()["secret"]
    delivery = deliver()
    mistakes = [(delivery.body, wrong) for wrong in ([], "", b"", "whsec_", "whpk_" + secret[6:])]

    for body, secrets in [*mistakes, (json.loads(delivery.body), secret)]:
        with pytest.raises(Failure) as raised:
            verify(body, delivery.headers, secrets)
        assert raised.value.name == "Misuse"
        assert secret[6:] not in str(raised.value)


@pytest.mark.parametrize(
    ("member", "secret"),
    [
        ("secret", "whsec_" + "-_" * 16 + "AA"),
        ("secret", "whsec_" + "+/" * 16 + "AA=="),
        ("secret_text", "their own"),
    ],
)
def test_a_secret_of_ones_own_verifies(verify, register, deliver, member, secret):
    register(**{member: secret})
    delivery = deliver()

    assert verify(
        delivery.body, delivery.headers, secret if member == "secret" else secret.encode()
    )


def test_bare_data_is_verified_and_never_taken_for_events(language, verify, register, deliver):
    secret = register(payload="data")["secret"]
    delivery = deliver({"events": [{"id": "evt_made_up"}]})
    arguments = delivery.body, delivery.headers | {"webhook-batch-size": "1"}, secret

    assert language.run("verify_signature", *arguments) == delivery.headers["webhook-id"]
    with pytest.raises(Failure, match="neither `full` nor `thin`"):
        verify(*arguments)
