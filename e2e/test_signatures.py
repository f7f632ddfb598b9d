"""Verifiers written by others agree with Hookstep's signatures, through a whole rotation."""

from dataclasses import replace

import pytest

from harness.verifiers import VERIFIERS

# Characters of two, three and four bytes, and a combining accent that must not be normalised.
TEXT = "Zoë paid 12 € in 東京 🎉 at the cafe\u0301"


@pytest.fixture(params=VERIFIERS, ids=lambda verifier: verifier.__name__)
def accepts(request):
    return request.param


@pytest.fixture
def webhook(server, receiver):
    return server.post("/v1/webhooks", url=receiver.url, events=["*"])


@pytest.fixture
def deliver(server, receiver, webhook):
    def deliver():
        server.post("/v1/events", type="invoice.paid", data={"note": TEXT})
        delivery = receiver.next_delivery()
        assert TEXT.encode() in delivery.body
        return delivery

    return deliver


def rotate(server, webhook, **options):
    return server.post(f"/v1/webhooks/{webhook['id']}/rotate-secret", **options)["secret"]


def test_a_delivery_is_accepted(accepts, webhook, deliver):
    assert accepts(deliver(), webhook["secret"])


def test_a_test_delivery_is_accepted(accepts, server, receiver, webhook):
    server.post(f"/v1/webhooks/{webhook['id']}/test")

    assert accepts(receiver.next_delivery(), webhook["secret"])


def test_a_changed_body_is_rejected(accepts, webhook, deliver):
    delivery = deliver()
    changed = replace(delivery, body=delivery.body.replace(b"paid 12", b"paid 13"))

    assert not accepts(changed, webhook["secret"])


def test_in_mid_rotation_either_secret_alone_is_enough(accepts, server, webhook, deliver):
    new_secret = rotate(server, webhook)
    delivery = deliver()

    assert new_secret != webhook["secret"]
    assert accepts(delivery, webhook["secret"])
    assert accepts(delivery, new_secret)


def test_a_revoked_secret_is_rejected_and_the_new_one_accepted(accepts, server, webhook, deliver):
    new_secret = rotate(server, webhook)
    server.post(f"/v1/webhooks/{webhook['id']}/revoke-previous-secret")
    delivery = deliver()

    assert not accepts(delivery, webhook["secret"])
    assert accepts(delivery, new_secret)


def test_after_a_rotation_without_overlap_only_the_new_secret_is_accepted(
    accepts, server, webhook, deliver
):
    new_secret = rotate(server, webhook, overlap_hours=0)
    delivery = deliver()

    assert not accepts(delivery, webhook["secret"])
    assert accepts(delivery, new_secret)
