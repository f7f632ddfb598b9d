"""Transformations and credentials in the console."""

import json

from playwright.sync_api import expect

from harness.tokens import CLIENT_ID, CLIENT_SECRET, issuing

TOTAL = "function transform(event) {\n  return { body: `<b>${event.data.total}` };\n}"


def test_a_script_is_previewed_as_it_is_typed_with_an_error_at_its_line(
    console, server, receiver, open_webhook
):
    server.post("/v1/events", type="invoice.paid", data={"total": 42})
    server.put("/v1/event-types/invoice.sent", example={"total": 7})
    path, preview = open_webhook("/transformation"), console.page.locator("#preview")

    console.fill({"Script": "\n" + TOTAL.replace("data.total", "no.total")})
    expect(preview).to_contain_text("line 3: TypeError")
    console.page.get_by_role("button", name="Go to line 3").click()
    selected = console.page.get_by_label("Script", exact=True).evaluate(
        "it => it.value.slice(it.selectionStart, it.selectionEnd)"
    )
    assert "event.no.total" in selected

    console.fill({"Script": TOTAL})
    expect(preview).to_contain_text("<b>42")
    console.page.get_by_label("Try it on").select_option("example:invoice.sent")
    console.shows("<b>7")
    console.press("Save script")
    assert server.get(path)["transformation"] == TOTAL

    for starter, member in [
        ("Slack", "text"),
        ("Teams", "attachments"),
        ("Discord", "content"),
        ("Plain", "data"),
    ]:
        console.press(starter)
        console.press("Save script")
        server.post("/v1/events", type="a", data="<!channel>")
        body = json.loads(receiver.next_delivery().body)
        assert "channel" in json.dumps(body[member])
        assert "<" not in body.get("text", "")

    console.fill({"Script": ""})
    console.press("Save script")
    assert server.get(path)["transformation"] is None


def test_wrong_credentials_show_their_cause_in_a_test_and_none_is_shown_again(
    console, open_webhook
):
    with issuing() as tokens:
        fields = {"Token URL": tokens.url, "Client id": CLIENT_ID, "Scope": "hooks:write"}
        open_webhook("/edit")
        for secret, result in [("a wrong secret", "invalid_client"), (CLIENT_SECRET, "succeeded")]:
            console.page.locator("summary", has_text="OAuth 2").press("Enter")
            console.fill(fields | {"Client secret": secret})
            console.press("Save changes")
            console.press("Send test event")
            console.shows(result)
            console.press("Edit")
            assert secret not in console.page.content()

    console.page.get_by_text("Certificates").press("Enter")
    console.fill({"Authority to trust": "no PEM"})
    console.press("Save changes")
    console.shows_faults({"Authority to trust": "no PEM"}, {"Authority to trust": "PEM"})
