"""Each scheme and body is accepted by its owner's library, through a whole rotation."""

import base64
from dataclasses import replace

import pytest
import standardwebhooks
from cloudevents.core.bindings.http import HTTPMessage, from_http_event
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from harness import verifiers

DATA = {"note": "Zoë paid 12 € in 東京"}
# Shopify's library wants these beside the signature.
SHOP = {
    "X-Shopify-Topic": "orders/paid",
    "X-Shopify-Shop-Domain": "example.myshopify.com",
    "X-Shopify-API-Version": "2026-10",
    "X-Shopify-Webhook-Id": "1",
}
TEXTS = [{"secret_text": "the first secret, ż"}, {"secret_text": "the second secret"}]
GENERATED = [{}, {}]
SCHEMES = [
    # The verifier, the scheme, its header, the two secrets, and whether it has room for both.
    (verifiers.svix_from_pypi, "standard", "svix", GENERATED, True),
    (verifiers.standardwebhooks_from_pypi, "standard", None, GENERATED, True),
    (verifiers.stripe_from_pypi, "timestamped", "Stripe-Signature", GENERATED, True),
    (verifiers.stripe_from_pypi, "timestamped", "Stripe-Signature", TEXTS, True),
    (verifiers.octokit_from_npm, "hex", "X-Hub-Signature-256", TEXTS, False),
    (verifiers.shopify_from_npm, "base64", "X-Shopify-Hmac-Sha256", TEXTS, False),
    (verifiers.slack_from_pypi, "slack", None, TEXTS, False),
]


@pytest.fixture
def register(server, receiver):
    return lambda **members: server.post("/v1/webhooks", url=receiver.url, events=["*"], **members)


@pytest.fixture
def deliver(server, receiver):
    def deliver():
        server.post("/v1/events", type="a.b", object={"type": "invoice", "id": 7}, data=DATA)
        return receiver.next_delivery()

    return deliver


@pytest.mark.parametrize(("accepts", "scheme", "header", "secrets", "holds_two"), SCHEMES)
def test_the_owners_library_accepts_a_scheme_through_a_rotation(
    server, register, deliver, accepts, scheme, header, secrets, holds_two
):
    signing = [{"scheme": scheme, "header": header}]
    webhook = register(payload="data", signing=signing, headers=SHOP, **secrets[0])
    path, old = f"/v1/webhooks/{webhook['id']}", webhook["secret"]
    before = deliver()
    new = server.post(f"{path}/rotate-secret", **secrets[1])["secret"]
    during = deliver()
    server.post(f"{path}/revoke-previous-secret")
    after = deliver()

    assert accepts(before, old)
    assert not accepts(replace(before, body=before.body.replace(b"12", b"13")), old)
    assert (accepts(during, old), accepts(during, new)) == (True, holds_two)
    assert (accepts(after, old), accepts(after, new)) == (False, True)


def test_both_ed25519_keys_of_a_rotation_verify_in_both_versions(server, register, deliver):
    old = register(secret_type="ed25519")
    new = server.post(f"/v1/webhooks/{old['id']}/rotate-secret")
    delivery = deliver()
    headers = delivery.headers
    signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + delivery.body
    v1a = [each[4:] for each in headers["webhook-signature"].split() if each.startswith("v1a,")]

    for webhook, signature in zip([new, old], v1a, strict=True):
        key = webhook["public_key"]
        v2a = standardwebhooks.WebhookAsymmetric(webhook["endpoint_id"], [key])
        assert v2a.verify(delivery.body, headers)["data"] == DATA
        with pytest.raises(standardwebhooks.WebhookVerificationError):
            standardwebhooks.WebhookAsymmetric("another", [key]).verify(delivery.body, headers)
        raw = Ed25519PublicKey.from_public_bytes(base64.b64decode(key.removeprefix("whpk_")))
        raw.verify(base64.b64decode(signature), signed)


def test_the_cloudevents_sdk_parses_the_body(register, deliver):
    register(payload="cloudevents")
    delivery = deliver()

    event = from_http_event(HTTPMessage(delivery.headers, delivery.body))

    assert (event.get_id(), event.get_type()) == (delivery.headers["webhook-id"], "a.b")
    assert (event.get_source(), event.get_subject()) == ("/orgs/1", "invoice/7")
    assert event.get_data() == DATA
    assert event.get_time().utcoffset().total_seconds() == 0
