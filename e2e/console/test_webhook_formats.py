"""Bodies, schemes, secrets and own names in the console."""

import json

import pytest
from playwright.sync_api import expect

from harness.server import LOOPBACK
from harness.verifiers import slack_from_pypi

SVIX = [{"scheme": "standard", "header": "svix"}]
DEFAULTS = json.dumps({"payload": "data", "signing": SVIX, "ordering": "object"})


def test_a_format_and_own_names_are_checked_shown_and_in_force(console, server, receiver):
    wrong = {"Signature schemes": "hex", "Your own id": "a b", "Metadata": '{"a": 1}'}
    console.press("Register webhook")
    console.page.get_by_text("Advanced").press("Enter")
    console.page.get_by_label("Data only").check()
    console.fill({"URL": receiver.url, **wrong})
    console.press("Register webhook")
    causes = ["needs a “header”", "visible ASCII", "expected a string"]
    console.shows_faults(wrong, dict(zip(wrong, causes, strict=True)))

    console.fill({"Signature schemes": " Slack ", "Your own id": "<b>", "Channels": "hr, it"})
    console.fill({"Metadata": '{"team": "<i>"}', "Or a secret in any form": "an old secret"})
    console.press("Register webhook")
    console.press("Continue to the webhook")
    console.shows("Data only", "slack", "<b>", '{"team":"<i>"}', "hr it")

    server.post("/v1/events", type="a", channels=["it"], data=[1])
    delivery = receiver.next_delivery()
    assert delivery.body == b"[1]"
    assert slack_from_pypi(delivery, "an old secret")


@pytest.mark.parametrize("server", [[*LOOPBACK, "--webhook-defaults", DEFAULTS]], indirect=True)
def test_the_form_starts_from_the_operators_defaults(console, server, receiver):
    console.press("Register webhook")
    expect(console.page.get_by_label("Signature schemes")).to_have_value("standard:svix")
    console.page.get_by_label("Generate an Ed25519 key").check()
    console.fill({"URL": receiver.url})
    console.press("Register webhook")

    [webhook] = server.get("/v1/webhooks")["data"]
    console.shows(webhook["public_key"], webhook["endpoint_id"])
    console.lacks("whsk_")
    assert json.loads(DEFAULTS).items() <= webhook.items()
