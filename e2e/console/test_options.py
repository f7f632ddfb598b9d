"""A webhook's advanced options, and an organisation's."""

import pytest
from playwright.sync_api import expect

TOKEN = "Bearer s3cr3t:<b>"


def test_options_are_checked_shown_and_in_force(console, server, receiver):
    wrong = {
        "Requests in flight": "65",
        "Rate limit": "fast",
        "Filter": '{"space": ["</textarea><b id=x>"]}',
        "Headers": f"Authorization: {TOKEN}\nX-Team",
    }
    console.press("Register webhook")
    console.page.get_by_text("Advanced").press("Enter")
    console.fill({"URL": receiver.url, **wrong})
    console.press("Register webhook")
    console.shows_faults(
        wrong,
        {
            "Requests in flight": "from 1 to 64",
            "Rate limit": "attempts a second, from",
            "Filter": "must be a JSON Pointer",
            "Headers": "Line 2 has no colon",
        },
    )

    console.fill(
        {
            "Requests in flight": " 8 ",
            "Rate limit": "2.5",
            "Filter": '{"/data/space":\n ["<b id=x>", 1.10]}',
            "Headers": f"Authorization: {TOKEN}\n\nX-Team: docs",
        }
    )
    console.press("Register webhook")
    console.press("Continue to the webhook")
    console.shows("up to 8 requests", "2.5 a second", '["<b id=x>",1.10]', "Authorization X-Team")
    events = [{"type": "a", "data": {"space": space}} for space in ["it", "<b id=x>"]]
    server.post("/v1/events/batch", events=events)
    delivery = receiver.next_delivery()
    assert b"<b id=x>" in delivery.body
    assert (delivery.headers["authorization"], delivery.headers["x-team"]) == (TOKEN, "docs")


def test_an_edit_keeps_the_headers_unless_it_replaces_or_removes_them(console, server, receiver):
    options = {"max_in_flight": 4, "rate_limit": 50, "filter": {"/type": ["a"]}}
    headers = {"Authorization": TOKEN}
    webhook = server.post(
        "/v1/webhooks", url=receiver.url, events=["*"], headers=headers, **options
    )
    path = f"/v1/webhooks/{webhook['id']}"
    console.page.goto(f"/console/orgs/1/webhooks/{webhook['id']}/edit")

    def headers_after_saving():
        console.press("Save changes")
        console.press("Send test event")
        console.press("Edit")
        assert "s3cr3t" not in console.page.content()
        sent = receiver.next_delivery().headers
        return {name: sent[name] for name in ["authorization", "x-key"] if name in sent}

    console.shows("Stored now: Authorization")
    assert headers_after_saving() == {"authorization": TOKEN}
    assert {name: server.get(path)[name] for name in options} == options

    console.fill({"Headers": "X-Key: s3cr3t"})
    assert headers_after_saving() == {"x-key": "s3cr3t"}

    console.page.get_by_label("Remove the stored headers").check()
    console.page.get_by_label("Strict", exact=True).check()
    console.fill({"Requests in flight": "", "Rate limit": "", "Filter": ""})
    assert headers_after_saving() == {}
    assert [server.get(path)[name] for name in options] == [1, None, None]


@pytest.mark.parametrize("server", [["--allow-http"]], indirect=True)
def test_an_organisations_allowed_networks_open_a_range_to_it(console, server, receiver):
    console.press("Organisations")
    console.press("Edit Default")
    typed = {"Allowed networks": "127.0.0.1/32\n<b>"}
    console.fill(typed)
    console.press("Save changes")
    console.shows_faults(typed, {"Allowed networks": '"<b>" is not a range'})

    console.fill({"Allowed networks": "127.0.0.1, 127.1.0.0/16"})
    console.press("Save changes")
    server.post("/v1/webhooks", url=receiver.url, events=["*"])
    console.press("Edit Default")
    expect(console.page.get_by_label("Allowed networks")).to_have_value(
        "127.0.0.1/32\n127.1.0.0/16"
    )


def test_an_organisations_publishing_limit_is_checked_set_and_lifted(console, server):
    console.press("Organisations")
    console.press("Edit Default")
    typed = {"Publishing limit": "fast"}
    console.fill(typed)
    console.press("Save changes")
    console.shows_faults(typed, {"Publishing limit": "events a second"})

    for text, stored in [(" 2.5 ", 2.5), ("", None)]:
        console.fill({"Publishing limit": text})
        console.press("Save changes")
        assert server.get("/v1/orgs/1")["publish_rate_limit"] == stored
        console.press("Edit Default")
        expect(console.page.get_by_label("Publishing limit")).to_have_value(text.strip())
