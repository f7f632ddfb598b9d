"""Orderings, batches and a webhook's own retries."""

from playwright.sync_api import expect


def register(server, receiver, ordering):
    options = {"ordering": ordering, "retry_schedule": ["1h"]}
    return server.post("/v1/webhooks", url=receiver.url, events=["*"], **options)


def about(card):
    return {"type": "card.updated", "object": {"type": "card", "id": card}}


def test_the_options_are_hidden_at_first_then_checked_and_shown(console, server, receiver):
    console.press("Register webhook")
    expect(console.page.get_by_label("By object")).to_be_hidden()
    console.page.get_by_text("Advanced").press("Enter")
    wrong = {"Events in a batch": "1", "Retry schedule": "5s, 8d", "Timeout": "61"}
    console.fill({"URL": receiver.url, **wrong})
    console.press("Register webhook")
    console.shows_faults(
        wrong,
        {
            "Events in a batch": "from 2 to 1000",
            "Retry schedule": "Wait 2 must be from 100ms to 7d",
            "Timeout": "from 1 to 60",
        },
    )

    console.fill({"Events in a batch": "500", "Retry schedule": " 5s,5m, ", "Timeout": "30"})
    console.page.get_by_label("By object").check()
    console.page.get_by_label("End a pause for failures automatically").check()
    console.press("Register webhook")
    console.shows_faults({"Events in a batch": "500"}, {"Events in a batch": "Needs ordering"})

    console.page.get_by_label("Strict", exact=True).check()
    console.press("Register webhook")
    console.press("Continue to the webhook")
    console.shows("Up to 500 events", "5s, 5m", "30 seconds", "By itself")

    console.press("Edit")
    console.page.get_by_label("No order").check()
    console.fill({"Events in a batch": "", "Retry schedule": "none"})
    console.press("Save changes")
    console.shows("None, with up to 16 requests in flight")
    [webhook] = server.get("/v1/webhooks")["data"]
    assert (webhook["batch"], webhook["retry_schedule"]) == (None, [])


def test_one_request_in_flight_may_be_asked_for_without_strict_order(console, receiver):
    console.press("Register webhook")
    console.page.get_by_text("Advanced").press("Enter")
    console.page.get_by_label("By object").check()
    console.fill({"URL": receiver.url, "Requests in flight": "1"})
    console.press("Register webhook")
    console.press("Continue to the webhook")
    console.shows("By object, with up to 1 request in flight")


def test_a_webhooks_page_shows_which_objects_are_stuck_and_frees_them(console, server, receiver):
    webhook = register(server, receiver, "object")
    receiver.answer.status = 500
    server.post("/v1/events/batch", events=[about("<b id=x>")] * 3)
    console.page.goto(f"/console/orgs/1/webhooks/{webhook['id']}")
    console.shows(
        "Some objects are stuck, and the rest flows",
        "card <b id=x>",
        "HTTP 500",
        "2 deliveries wait behind it",
    )

    receiver.answer.status = 204
    server.post("/v1/events", **about("other"))
    console.shows("2 attempts in", "Some objects are stuck")
    console.press("Retry now")
    console.shows("nothing waits")
    console.lacks("stuck")


def test_a_webhooks_page_says_when_it_probes(console, server, receiver):
    webhook = register(server, receiver, "none")
    receiver.answer.status = 500
    server.post("/v1/events/batch", events=[about("a")] * 30)
    console.page.goto(f"/console/orgs/1/webhooks/{webhook['id']}")
    console.shows("The receiver seems to be down", "There may be more")
