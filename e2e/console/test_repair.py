"""Replay, skipping in bulk, and erasure."""

import json

from playwright.sync_api import expect

LONG_AGO = "2020-01-01T00:00"


def open_repair_tab(console, server, receiver):
    webhook = server.post("/v1/webhooks", url=receiver.url, events=["*"])
    console.page.goto(f"/console/orgs/1/webhooks/{webhook['id']}")
    console.press("Repair")
    return f"/v1/webhooks/{webhook['id']}"


def test_a_replay_fills_a_new_webhook(console, server, receiver):
    ids = [server.post("/v1/events", type="invoice.paid")["id"] for _ in range(2)]
    open_repair_tab(console, server, receiver)

    typed = {"From (UTC)": LONG_AGO, "Before (UTC)": "2019-01-01T00:00"}
    console.fill(typed)
    console.press("Start replay")
    console.shows_faults(typed, {"Before (UTC)": "earlier than the start"})
    console.fill({"Before (UTC)": "2021-01-01T00:00:30"})
    console.press("Start replay")
    console.shows("no event in that range")

    console.fill({"Before (UTC)": ""})
    console.press("Start replay")
    console.shows("Replay these events?", "2 events from 2020-01-01 00:00:00 UTC until now")
    console.press("Start replay")
    console.shows("The events have joined the line")
    assert [json.loads(receiver.next_delivery().body)["id"] for _ in ids] == ids


def test_a_long_replay_shows_its_progress_until_it_ends(console, server, receiver):
    for _ in range(20):
        server.post("/v1/events/batch", events=[{"type": "invoice.paid"}] * 1000)
    webhook = open_repair_tab(console, server, receiver)
    # The first delivery disables the webhook, which holds the replay still to be looked at.
    receiver.answer.status = 410
    console.fill({"From (UTC)": LONG_AGO})
    console.press("Start replay")
    console.shows("20,000 events")
    console.press("Start replay")
    console.shows("A replay is held up")
    console.shows(f"has added {server.get(webhook)['replay']['queued']:,} deliveries")
    expect(console.page.get_by_role("progressbar")).to_be_visible()

    receiver.answer.status = 500
    server.post(f"{webhook}/resume")
    console.shows("to #20000")
    expect(console.page.get_by_role("progressbar")).to_have_count(0)


def test_the_front_of_a_line_is_skipped_after_a_confirmation(console, server, receiver):
    webhook = open_repair_tab(console, server, receiver)
    server.post(f"{webhook}/pause")
    server.post("/v1/events/batch", events=[{"type": "invoice.paid"}] * 3)
    console.shows("3 deliveries wait")

    console.fill({"Last delivery to skip": "4"})
    console.press("Skip deliveries")
    console.shows_faults({"Last delivery to skip": "4"}, {"Last delivery to skip": "from 1 to 3"})
    console.fill({"Last delivery to skip": "#2"})
    console.press("Skip deliveries")
    console.shows("up to and including #2?", "2 deliveries of the 3 waiting")
    assert server.get(webhook)["pending"] == 3
    console.press("Skip deliveries")
    console.shows("The deliveries were skipped", "1 delivery waits")

    server.post(f"{webhook}/resume")
    assert receiver.next_delivery().headers["x-kb-sequence"] == "3"


def test_a_webhook_is_disabled_after_a_question_and_then_resumed(console, server, receiver):
    webhook = server.post("/v1/webhooks", url=receiver.url, events=["*"])
    console.page.goto(f"/console/orgs/1/webhooks/{webhook['id']}")

    console.press("Disable webhook")
    console.shows("Disable this webhook?")
    console.press("Disable webhook")
    console.shows("The webhook was disabled.", "Disabled by an admin")

    console.press("Resume")
    console.press("Resume webhook")
    assert server.get(f"/v1/webhooks/{webhook['id']}")["status"] == "active"


def test_only_the_data_of_an_event_is_erased(console, server):
    server.post("/v1/events", type="a", data={"name": "Ada"})

    console.press("Feed")
    console.press("a")
    console.press("Erase only its data")
    console.press("Erase data")
    console.shows("The data was erased.")

    console.press("a")
    console.shows("Its data was erased")
    expect(console.page.get_by_text("Ada")).to_have_count(0)


def test_an_event_or_all_about_its_object_is_erased_by_a_key_that_may(console, visit, server):
    ada = {"type": "user", "id": "<b id=x>a&id=b\n+"}
    for name, about in [("a", ada), ("b", ada), ("c", ada), ("d", {"type": "user", "id": "b"})]:
        server.post("/v1/events", type=name, object=about)

    customer = visit()
    customer.page.goto(server.post("/v1/console-links")["url"])
    customer.press("Feed")
    customer.press("a")
    expect(customer.page.get_by_role("link", name="Erase")).to_have_count(0)

    console.press("Feed")
    console.press("a")
    console.press("Erase event")
    console.shows("Erase this event?")
    console.press("Erase event")
    expect(console.page.get_by_role("rowheader")).to_have_text(["d", "c", "b"])

    console.press("b")
    console.press("Erase all about its object")
    console.shows("Erase every event about this object?", "user <b id=x>a&id=b", "2 events and")
    console.press("Erase events")
    expect(console.page.get_by_role("rowheader")).to_have_text(["d"])
