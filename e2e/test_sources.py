"""A provider's handler works unchanged behind a source, and behind the inbox."""

import pytest

from harness import providers, verifiers
from harness.process import running
from harness.server import BINARY

BODY = '{ "id": "evt_1", "event_id": "Ev1", "type": "a", "note": "Zoë paid 12 €" }\n'
SECRET, WRONG = (f"whsec_{letter * 32}" for letter in "AB")
PROVIDERS = [
    # The provider, its signer, its verifier, and the scheme in which that expects a request.
    ("stripe", providers.as_stripe, verifiers.stripe_from_pypi, "timestamped:Stripe-Signature"),
    ("github", providers.as_github, verifiers.octokit_from_npm, "hex:X-Hub-Signature-256"),
    ("shopify", providers.as_shopify, verifiers.shopify_from_npm, "base64:X-Shopify-Hmac-Sha256"),
    (
        "shopify",
        providers.as_shopify_without_x,
        verifiers.shopify_from_npm,
        "base64:Shopify-Hmac-Sha256",
    ),
    ("slack", providers.as_slack, verifiers.slack_from_pypi, "slack:"),
    ("standard", providers.as_standard, verifiers.standardwebhooks_from_pypi, "standard:"),
    ("standard", providers.as_svix, verifiers.svix_from_pypi, "standard:svix"),
]


def passes_through(url, refusal, sign, accepts, receiver):
    assert providers.post(url, BODY, sign(BODY, WRONG)) == refusal
    assert providers.post(url, BODY, sign(BODY, SECRET)) == 204
    delivery = receiver.next_delivery()
    return (
        delivery.body == BODY.encode()
        and accepts(delivery, SECRET)
        and not accepts(delivery, WRONG)
    )


@pytest.mark.parametrize(("provider", "sign", "accepts", "scheme"), PROVIDERS)
def test_behind_a_source(server, receiver, provider, sign, accepts, scheme):
    source = server.post("/v1/sources", name="in", provider=provider, secret=SECRET)
    name, header = scheme.split(":")
    members = {"payload": "data", "signing": [{"scheme": name, "header": header or None}]}
    members |= {"secret" if name == "standard" else "secret_text": SECRET}
    server.post("/v1/webhooks", url=receiver.url, events=["in.*"], **members)

    assert passes_through(source["url"], 401, sign, accepts, receiver)


@pytest.mark.parametrize(("provider", "sign", "accepts"), [row[:3] for row in PROVIDERS])
def test_behind_the_inbox(tmp_path, receiver, provider, sign, accepts):
    command = [str(BINARY), "receive", "--listen", "127.0.0.1:0", "--provider", provider]
    with running(
        [*command, "--forward-to", receiver.url], tmp_path, HOOKSTEP_SECRET=SECRET
    ) as inbox:
        url = inbox.expect(r"listening on (http://127\.0\.0\.1:\d+)\D")[1]

        assert passes_through(f"{url}/", 400, sign, accepts, receiver)
