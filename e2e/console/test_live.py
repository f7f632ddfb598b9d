"""A page is up to date, or says that it is not."""

from playwright.sync_api import expect

from harness.server import LOOPBACK, serving


def test_a_stopped_server_and_an_ended_sign_in_are_told(
    console, server, open_webhook, store, tmp_path
):
    open_webhook()
    server.process.kill()
    console.shows("Out of date since", "the server does not answer")

    with serving(["serve", *LOOPBACK], tmp_path, **store, HOOKSTEP_LISTEN=server.address):
        console.lacks("Out of date")
        console.another_tab().press("Sign out")
        console.shows("Out of date since", "your sign-in has ended")


def test_what_is_erased_or_deleted_leaves_its_open_pages(console, server, open_webhook):
    webhook = open_webhook()
    event = server.post("/v1/events", type="invoice.paid", data="private words")["id"]
    of_delivery, of_event = console.another_tab(), console.another_tab()
    of_delivery.press("Deliveries")
    of_delivery.press("#1 invoice.paid")
    of_event.page.goto(f"/console/orgs/1/events/{event}")
    for tab in [of_delivery, of_event]:
        tab.shows("private words")

    server.post("/v1/events/erase", event_id=event)
    for tab in [of_delivery, of_event]:
        tab.shows("This is gone")
        tab.lacks("private words")

    server.delete(webhook)
    console.shows("This is gone")
    console.lacks("Backlog")


def test_no_row_moves_under_the_pointer_or_the_focus(console, server):
    server.post("/v1/events", type="first")
    console.press("Feed")
    rows, first = (
        console.page.get_by_role("rowheader"),
        console.page.get_by_role("link", name="first"),
    )

    first.focus()
    server.post("/v1/events", type="second")
    console.shows("Out of date since", "updates wait")
    expect(first).to_be_focused()
    first.blur()
    expect(rows).to_have_text(["second", "first"])
    console.lacks("Out of date")

    first.hover()
    server.post("/v1/events", type="third")
    console.shows("updates wait")
    expect(rows).to_have_text(["second", "first"])
    console.page.mouse.move(0, 0)
    expect(rows).to_have_text(["third", "second", "first"])


def test_a_banner_does_not_push_a_button_from_under_the_pointer(console, server, receiver):
    webhook = server.post("/v1/webhooks", url=receiver.url, events=["*"])["id"]
    console.press("Feed")
    button = console.page.get_by_role("button", name="Filter")
    button.hover()
    place = button.bounding_box()

    server.post(f"/v1/webhooks/{webhook}/pause")

    console.shows("updates wait")
    assert button.bounding_box() == place
    console.page.mouse.move(0, 0)
    console.shows("is paused")
