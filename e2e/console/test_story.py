"""An admin's whole day, by keyboard, with every page checked by axe on the way."""

import pytest
from playwright.sync_api import expect

from harness.server import LOOPBACK
from harness.verifiers import standardwebhooks_from_pypi as is_signed


def register(console, receiver):
    console.press("Register webhook")
    console.fill({"URL": receiver.url, "Event types": "invoice.*", "Description": "Billing"})
    console.press("Register webhook")
    console.shows("shown only this once")
    return console.page.locator("#secret").inner_text()


def test_register_test_fail_get_paused_resume_redeliver_rotate_and_delete(
    console, server, receiver
):
    console.shows("No webhooks yet")
    secret = register(console, receiver)
    console.page.get_by_role("button", name="Copy secret").click()
    console.shows("Copied")
    assert console.page.evaluate("navigator.clipboard.readText()") == secret

    console.press("Continue to the webhook")
    assert secret not in console.page.content()
    console.press("Send test event")
    console.shows("The test event succeeded", "HTTP 204")
    assert is_signed(receiver.next_delivery(), secret)

    receiver.answer.status, receiver.answer.body = 500, b"out of memory"
    server.post("/v1/events/batch", events=[{"type": "invoice.paid"}, {"type": "invoice.sent"}])
    console.shows("Paused after too many failures")
    assert [receiver.next_delivery().headers["x-kb-sequence"] for _ in range(4)] == ["1"] * 4
    console.press("Feed")
    console.shows("Billing is paused", "webhook.paused")

    receiver.answer.status, receiver.answer.body = 204, b""
    console.press("Billing is paused")
    console.press("Resume")
    console.shows("Those exhausted since the last success")
    console.press("Resume webhook")
    assert [receiver.next_delivery().headers["x-kb-sequence"] for _ in range(2)] == ["1", "2"]
    console.shows("6 attempts in the last hour", "33.3%")

    console.press("Deliveries")
    console.shows("Succeeded")
    console.press("#1 invoice.paid")
    console.shows("Attempt 5", "out of memory")
    console.press("Redeliver")
    console.shows("Attempt 6")
    assert receiver.next_delivery().headers["x-kb-attempt"] == "6"

    console.press("Billing")
    console.press("Rotate secret")
    console.shows("Overlap in hours")
    console.press("Rotate secret")
    rotated = console.page.locator("#secret").inner_text()
    console.press("Continue to the webhook")
    console.press("Send test event")
    delivery = receiver.next_delivery()
    assert (is_signed(delivery, secret), is_signed(delivery, rotated)) == (True, True)

    console.press("Revoke previous secrets")
    console.shows("Revoke the previous secrets?")
    console.press("Revoke previous secrets")
    console.press("Send test event")
    delivery = receiver.next_delivery()
    assert (is_signed(delivery, secret), is_signed(delivery, rotated)) == (False, True)

    console.press("Delete webhook")
    console.press("Delete webhook")
    console.shows("The webhook was deleted", "No webhooks yet")


@pytest.mark.parametrize("server", [[*LOOPBACK, "--retry-schedule", "5h,5h"]], indirect=True)
def test_a_stuck_line_is_explained_and_can_be_retried_or_skipped(console, server, receiver):
    register(console, receiver)
    console.press("Continue to the webhook")
    receiver.answer.status = 502
    server.post("/v1/events/batch", events=[{"type": "invoice.paid"}] * 3)
    console.shows("is stuck", "Delivery #1", "HTTP 502", "next try is in", "2 deliveries wait")

    console.press("Retry now")
    console.shows("has failed 2 times")
    receiver.answer.status = 204
    console.press("Skip")
    console.press("Skip delivery")
    console.shows("nothing waits")

    console.press("Deliveries")
    console.page.get_by_label("Status").select_option("skipped")
    console.press("Filter")
    expect(console.page.get_by_role("rowheader")).to_have_text(["#1 invoice.paid"])


def test_faults_stand_beside_their_fields_and_nothing_typed_is_lost(console, receiver):
    typed = {"URL": "ftp://example.test", "Event types": "in*voice", "Description": "a\n<b>"}
    console.press("Register webhook")
    console.fill(typed)
    console.press("Register webhook")
    causes = {"URL": "Must start with https://", "Event types": "may only stand alone"}
    console.shows_faults(typed, causes)

    console.fill({"URL": f" {receiver.url} ", "Event types": "a.*,\nb"})
    console.press("Register webhook")
    console.press("Continue to the webhook")
    console.press("Edit")
    expect(console.page.get_by_label("Event types")).to_have_value("a.*, b")
    console.fill({"Description": "Renamed"})
    console.press("Save changes")
    console.shows("Your changes are saved", "Renamed")


def test_the_feed_is_filtered_and_shows_where_an_event_went(console, server, receiver):
    register(console, receiver)
    data = '{"a":1.10,"n":9007199254740993,"e":1e400}'
    console.page.request.post(
        "/v1/events",
        headers={"Authorization": f"Bearer {server.operator_key}"},
        data=f'{{"type":"invoice.paid","data":{data}}}'.encode(),
    )
    server.post("/v1/events", type="card.updated")

    console.press("Feed")
    expect(console.page.get_by_role("rowheader")).to_have_text(["card.updated", "invoice.paid"])
    console.fill({"Before (UTC)": "2020-01-01T00:00"})
    console.press("Filter")
    console.shows("No events match")
    console.fill({"Before (UTC)": "", "From (UTC)": "2020-01-01T00:00", "Event types": "invoice.*"})
    console.press("Filter")
    expect(console.page.get_by_role("rowheader")).to_have_text(["invoice.paid"])
    console.press("invoice.paid")
    console.shows(data, "Billing", "Delivered", "Delivery #1")


def test_the_operator_manages_organisations_and_keys_and_sees_all_trouble(
    console, server, receiver
):
    receiver.answer.status = 410
    server.post("/v1/webhooks", url=receiver.url, events=["*"], description="Retired")
    server.post("/v1/events", type="invoice.paid")

    console.press("Organisations")
    console.press("Add organisation")
    console.fill({"Name": "Acme", "Slug": "acme", "Admins’ addresses": "ada@example.com, ben"})
    console.press("Add organisation")
    console.shows('"ben" is not a mail address')
    console.fill({"Admins’ addresses": "ada@example.com"})
    console.press("Add organisation")

    console.press("API keys")
    console.press("Make a key")
    console.press("Make key")
    console.shows("Choose at least one scope")
    console.page.get_by_label("events:read").check()
    console.press("Make key")
    key = {"Authorization": f"Bearer {console.page.locator('#secret').inner_text()}"}
    assert console.page.request.get("/v1/webhook-events", headers=key).status == 200
    console.press("Continue to the keys")
    console.shows("events:read")
    console.page.get_by_role("link", name="Revoke").click()
    console.shows("Revoke this key?")
    console.press("Revoke key")
    assert console.page.request.get("/v1/webhook-events", headers=key).status == 401

    console.press("Needs attention")
    console.shows("Retired", "Default", "Disabled")
    console.press("Organisations")
    console.shows("ada@example.com")
    console.press("Edit Acme")
    console.press("Delete organisation")
    console.press("Delete organisation")
    console.shows("The organisation was deleted")

    console.press("API reference")
    console.page.get_by_text("Rotate a webhook's secret").click()
    console.shows("overlap_hours")
