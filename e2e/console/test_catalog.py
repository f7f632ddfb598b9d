"""The catalog: the operator writes it, and customers read it, choose from it and test with it."""

import json

from playwright.sync_api import expect

MARKUP = "</textarea><b id=x>paid</b>"


def test_the_operator_adds_edits_and_deletes_a_type(console, server):
    console.press("Event catalog")
    console.shows("No event types yet")
    console.press("Add type")
    typed = {"Type": "invoice paid", "Description": MARKUP, "Schema": "{", "Example": "[1,]"}
    console.fill(typed)
    console.press("Add type")
    causes = {"Type": "use only letters", "Schema": "Is not JSON", "Example": "Is not JSON"}
    console.shows_faults(typed, causes)

    schema = '{"properties": {"total": {"type": "number"}}}'
    typed |= {"Type": "../paid", "Schema": schema, "Example": '{"total": "a lot"}'}
    console.fill(typed)
    console.press("Add type")
    console.shows_faults(typed, {"Example": "at /total"})
    console.fill({"Example": '{"total":1.10,"id":9007199254740993}'})
    console.press("Add type")
    console.shows(MARKUP)

    console.press("Add type")
    console.fill({"Type": "../paid"})
    console.press("Add type")
    console.shows_faults({}, {"Type": "in the catalog already"})
    console.press("Cancel")

    console.press("../paid")
    console.press("Edit")
    expect(console.page.get_by_label("Description")).to_have_value(MARKUP)
    console.fill({"Description": "Settled"})
    console.press("Save changes")
    console.press("../paid")
    console.shows("Settled", '"total": 1.10, "id": 9007199254740993', '"type": "number"')

    console.press("Delete type")
    console.shows("Delete this event type?")
    console.press("Delete type")
    assert server.get("/v1/event-types")["data"] == []


def test_a_customer_reads_the_catalog_chooses_types_and_sends_an_example(visit, server, receiver):
    server.put("/v1/event-types/invoice.paid", description=MARKUP, example={"note": MARKUP})
    for name in ["invoice.drafted", "invoice.voided"]:
        server.put(f"/v1/event-types/{name}", example={})
    console = visit()
    console.page.goto(server.post("/v1/console-links")["url"])

    console.press("Event catalog")
    expect(console.page.get_by_role("link", name="Add type")).to_have_count(0)
    console.press("invoice.paid")
    console.shows(f'"note": "{MARKUP}"', "has no schema")
    expect(console.page.get_by_role("link", name="Edit")).to_have_count(0)

    console.press("Webhooks")
    console.press("Register webhook")
    console.page.get_by_label("invoice.paid").check()
    console.fill({"URL": "ftp://example.test", "Other types and patterns": "card.*"})
    console.press("Register webhook")
    console.shows("Correct what is marked", MARKUP)
    console.fill({"URL": receiver.url})
    console.press("Register webhook")
    console.press("Continue to the webhook")

    console.press("Edit")
    expect(console.page.get_by_label("Other types and patterns")).to_have_value("card.*")
    console.page.get_by_label("invoice.drafted").check()
    console.press("Save changes")
    [webhook] = server.get("/v1/webhooks")["data"]
    assert webhook["events"] == ["invoice.drafted", "invoice.paid", "card.*"]

    console.press("Send example")
    console.shows(MARKUP)
    expect(console.page.get_by_role("radio")).to_have_count(2)
    console.page.get_by_label("invoice.paid").check()
    console.press("Send example")
    console.shows("The test event succeeded")
    sent = json.loads(receiver.next_delivery().body)
    assert (sent["type"], sent["data"], sent["test"]) == ("invoice.paid", {"note": MARKUP}, True)
