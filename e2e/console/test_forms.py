"""A form notices what has changed under it, and loses nothing that was typed."""

import json

from playwright.sync_api import expect

from harness.receiver import receiving
from harness.server import LOOPBACK, serving

CHANGED = "changed since you opened the page"


def has(console, typed):
    for label, text in typed.items():
        expect(console.page.get_by_label(label, exact=True)).to_have_value(text)


def test_an_open_form_undoes_nobodys_change(console, server, receiver, open_webhook):
    webhook = open_webhook("/edit", rate_limit=5, headers={"Authorization": "Bearer old"})
    other = console.another_tab()
    with receiving() as moved:
        theirs = {"URL": moved.url, "Filter": '{"/type":["a"]}'}
        other.fill({**theirs, "Rate limit": "7", "Headers": "Authorization: Bearer new"})
        other.press("Save changes")

        mine = {"Description": "Mine", "Rate limit": ".5"}
        console.fill(mine)
        console.press("Save changes")
        console.shows(CHANGED, f"URL is now {moved.url}.", "Headers and credentials changed.")
        console.shows("Rate limit is now 7. What you typed would replace that.")
        has(console, theirs | mine)
        assert server.get(webhook)["description"] == "Billing"

        console.press("Save changes")
        console.press("Send test event")
        assert moved.next_delivery().headers["authorization"] == "Bearer new"
    saved = server.get(webhook)
    assert [saved["description"], saved["rate_limit"], saved["filter"]] == [
        "Mine",
        0.5,
        {"/type": ["a"]},
    ]
    assert receiver.arrivals.empty()


def test_a_removed_network_and_a_deleted_type_stay_away(console, server):
    server.patch("/v1/orgs/1", allowed_networks=["127.1.0.0/16"])
    console.page.goto("/console/orgs/1/edit")
    server.patch("/v1/orgs/1", allowed_networks=[])
    console.fill({"Name": "Acme"})
    console.press("Save changes")
    console.shows("Allowed networks is now empty")
    console.press("Save changes")
    org = server.get("/v1/orgs/1")
    assert (org["name"], org["allowed_networks"]) == ("Acme", [])

    server.put("/v1/event-types/invoice.paid")
    console.page.goto("/console/catalog/edit?type=invoice.paid")
    server.delete("/v1/event-types/invoice.paid")
    console.fill({"Description": "Settled"})
    console.press("Save changes")
    console.shows("This type was deleted")
    has(console, {"Description": "Settled"})
    assert server.get("/v1/event-types")["data"] == []


def test_a_confirmation_is_asked_again_if_its_subject_has_changed(console, server, open_webhook):
    webhook = open_webhook()
    server.post(f"{webhook}/rotate-secret")
    console.press("Revoke previous secrets")
    console.shows("Billing", "1 previous secret is")
    server.post(f"{webhook}/rotate-secret")

    console.press("Revoke previous secrets")

    console.shows(CHANGED, "2 previous secrets are")
    assert server.get(webhook)["previous_secret_expires_at"]


def test_a_form_survives_the_end_of_its_sign_in(console, server, receiver):
    console.press("Register webhook")
    console.another_tab().press("Sign out")
    console.fill({"URL": receiver.url, "Description": "Two\n<b>lines"})
    console.press("Register webhook")
    console.shows("Your sign-in has ended", "<b>lines")

    console.fill({"API key": "wrong"})
    console.press("Sign in and send")
    console.shows("The API key is unknown", "<b>lines")
    console.fill({"API key": server.operator_key})
    console.press("Sign in and send")

    console.shows("Webhook registered")
    assert [it["description"] for it in server.get("/v1/webhooks")["data"]] == ["Two\n<b>lines"]
    console.press("Continue to the webhook")
    console.shows("Overview")


def test_a_form_outlasts_a_stopped_server_and_a_deleted_subject(
    console, server, open_webhook, store, tmp_path
):
    console.press("Register webhook")
    console.fill({"URL": "typed"})
    server.process.kill()
    console.page.get_by_role("button", name="Register webhook").click()
    console.shows("nothing was sent")
    has(console, {"URL": "typed"})

    with serving(["serve", *LOOPBACK], tmp_path, **store, HOOKSTEP_LISTEN=server.address):
        console.press("Register webhook")
        console.shows_faults({"URL": "typed"}, {})

        server.delete(open_webhook("/edit"))
        console.fill({"Description": "Much thought"})
        console.shows("This is gone")
        console.press("Save changes")
        console.shows("Not found", "Much thought")


def test_a_test_from_the_edit_tab_says_where_it_went(console, receiver, open_webhook):
    open_webhook("/edit")
    typed = {"URL": f"{receiver.url}/new"}
    console.fill(typed)

    console.press("Send test event")

    console.shows(f"It was for {receiver.url}.", "save your changes to try them")
    has(console, typed)


def test_a_scope_that_would_do_nothing_is_refused_by_the_form_alone(console, server):
    console.page.goto("/console/orgs/1/keys/new")
    console.page.get_by_label("webhooks:manage").check()
    console.press("Make key")
    console.shows("“webhooks:manage” does nothing without the role Admin")

    console.page.get_by_label("Admin").check()
    console.page.get_by_label("metrics:read").check()
    console.press("Make key")
    console.shows("unless the key is for all organisations")
    assert server.get("/v1/api-keys")["data"] == []
    server.post("/v1/api-keys", role="member", scopes=["webhooks:manage"])


def test_the_largest_schema_that_the_api_takes_can_be_edited(console, server):
    schema = {"properties": {f"é{n}": {"enum": [[], {}]} for n in range(8_500)}}
    assert 240 << 10 < len(json.dumps(schema, ensure_ascii=False).encode()) < 256 << 10
    server.put("/v1/event-types/large", schema=schema)
    console.page.goto("/console/catalog/edit?type=large")

    console.fill({"Description": "Large"})
    console.press("Save changes")

    console.shows("Your changes are saved")
    saved = server.get("/v1/event-types/large")
    assert (saved["description"], saved["schema"]) == ("Large", schema)


def test_an_error_stands_by_its_field_in_the_consoles_words(console, server):
    server.post("/v1/orgs", name="Acme", slug="acme")
    console.page.goto("/console/new-org")
    typed = {"Name": "Other", "Slug": "acme"}
    console.fill(typed)
    console.press("Add organisation")

    console.shows_faults(typed, {"Slug": "“acme” is taken"})
    console.lacks("slug:")
