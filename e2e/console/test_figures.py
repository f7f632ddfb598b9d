"""What the console counts, measures and promises is so."""

import json
import re
import subprocess
import time

import pytest
from playwright.sync_api import expect

from harness.process import environment, wait_for
from harness.receiver import receiving
from harness.server import LOOPBACK

# Each label, the figures of its bar, and how far the one is from the middle of the other.
MARKS = """(chart) => [...chart.querySelectorAll(".marks span")].flatMap((mark, at) => {
    const bar = chart.querySelectorAll(".step")[at], text = new Range();
    text.selectNodeContents(mark);
    const middle = (it) => it.getBoundingClientRect().x + it.getBoundingClientRect().width / 2;
    const offset = middle(text) - middle(bar);
    return mark.textContent ? [[mark.textContent, bar.textContent, offset]] : [];
})"""


def until(server, path, member, value):
    wait_for(lambda: server.get(path)[member] == value, lambda: str(server.get(path)))


def test_answer_times_are_those_of_answers_and_each_period_is_charted(
    console, server, open_webhook
):
    with receiving() as slow:
        slow.answer.before = lambda: time.sleep(0.3)
        webhook = open_webhook(url=slow.url)
        server.post("/v1/events/batch", events=[{"type": "invoice.paid"}] * 3)
        until(server, webhook, "pending", 0)
    answers = sorted(
        it["attempts"][0]["duration_ms"] for it in server.get(f"{webhook}/deliveries")["data"]
    )
    server.post("/v1/events", type="invoice.paid")
    console.shows("7 attempts in the last hour", "estimate")

    for period, bars in [("hour", 30), ("day", 24), ("week", 28)]:
        console.press(f"Last {period}")
        console.shows(f"7 attempts in the last {period}")
        p50 = re.search(r"p50\s+(\d+) ms", console.page.locator("#figures").inner_text())
        assert int(p50[1]) == pytest.approx(answers[1], rel=0.05)
        chart = console.page.locator(".chart").first
        expect(chart.locator(".step")).to_have_count(bars)
        assert_marks_stand_under_their_bars(chart)


def assert_marks_stand_under_their_bars(chart):
    marks = chart.evaluate(MARKS)
    assert len(marks) >= 4
    for mark, bar, offset in marks:
        assert bar.startswith(mark)
        assert abs(offset) < 2


def test_needs_attention_never_says_falsely_that_all_is_well(console, server, receiver):
    made = [server.post("/v1/webhooks", url=receiver.url, events=["a"])["id"] for _ in range(26)]
    for webhook in made:
        server.post(f"/v1/webhooks/{webhook}/pause")
    console.press("Needs attention")
    console.shows("from its third failure in a row", "Paused by an admin26")
    console.press("Next page")
    rows = console.page.get_by_role("rowheader")
    expect(rows).to_have_count(1)

    server.post(f"/v1/webhooks/{made[-1]}/resume")
    expect(rows).to_have_count(25)

    console.press("Leave out manual pauses")
    console.shows("None to list", "Paused by an admin25")
    receiver.answer.status = 410
    server.post("/v1/events", type="a")
    expect(rows).to_have_count(1)
    console.shows("Disabled1")


def test_each_confirmation_names_its_subject_and_counts(console, visit, server, open_webhook):
    webhook = open_webhook()
    page = console.page.url
    server.post(f"{webhook}/pause")
    events = server.post("/v1/events/batch", events=[{"type": "invoice.paid"}] * 3)["data"]
    server.put("/v1/event-types/invoice.paid")
    key = server.post(
        "/v1/api-keys", name="Support desk", role="admin", scopes=["webhooks:manage"], all_orgs=True
    )
    visit().sign_in(key["key"])
    delivery = server.get(f"{webhook}/deliveries")["data"][0]["id"]

    org = "/console/orgs/1"
    for path, texts in {
        f"{org}/keys/{key['id']}/revoke": [
            "Support desk",
            "1 sign-in",
            "serves every organisation",
        ],
        f"{org}/delete": ["Default", "1 webhook, 0 API keys and 3 events, with 3 deliveries"],
        f"{org}/catalog/delete?type=invoice.paid": ["invoice.paid", "1 webhook asks"],
        f"{org}/events/{events[0]['id']}/erase": [
            "invoice.paid",
            "1 event and 1 delivery",
            "1 yet",
        ],
        f"{page}/delete": ["Billing", "3 waiting deliveries"],
        f"{page}/deliveries/{delivery}/skip": ["invoice.paid to Billing", "1 delivery of the 3"],
        f"{page}/skip?through_sequence=2": ["Billing", "2 deliveries of the 3"],
        f"{page}/replay?created_since=2020-01-01T00:00": ["Billing", "3 events from"],
    }.items():
        console.page.goto(path)
        console.shows(*texts)


def test_resume_says_what_will_be_sent(console, server, receiver, open_webhook):
    webhook = open_webhook()
    receiver.answer.status = 500
    server.post("/v1/events", type="invoice.paid")
    console.press("Resume")
    console.shows("since the last success (1)", "Sends 1 delivery in all", "Sends 0 deliveries")
    console.lacks("Nothing is waiting")

    server.patch(webhook, max_in_flight=8)
    server.post("/v1/events/batch", events=[{"type": "invoice.paid"}] * 2)
    console.page.reload()
    console.shows("2 waiting deliveries", "Sends 3 deliveries in all", "Up to 8 go at once")
    console.lacks("in order")

    receiver.answer.status = 204
    console.press("Resume webhook")
    console.shows("7 attempts in", "nothing waits")


@pytest.mark.parametrize("server", [[*LOOPBACK, "--retention", "1s"]], indirect=True)
def test_a_delivery_says_why_it_waits_and_leads_to_its_old_event(console, server, open_webhook):
    server.post(f"{open_webhook('/deliveries')}/pause")
    event = server.post("/v1/events", type="invoice.paid")["id"]
    wait_for(lambda: server.get("/v1/webhook-events")["data"] == [], lambda: "still in the feed")
    console.press("#1 invoice.paid")
    console.shows("An admin has paused the webhook. This delivery waits until you resume it.")

    console.press(event)
    console.press("Erase event")
    console.press("Erase event")

    console.shows("The event was erased")


def test_a_first_call_is_copied_from_the_reference(console, server):
    server.post("/v1/orgs", name="Acme")
    console.page.goto("/console/orgs/2/webhooks")
    console.press("Event catalog")
    console.press("API reference")
    expect(console.page.get_by_role("navigation", name="Main")).to_contain_text("Acme")
    console.page.get_by_text("Publish a batch of events").click()
    console.shows(f"Base URL http://{server.address}", "the scope events:publish", "cursor_expired")
    console.lacks("list of any JSON")
    console.lacks("kept as text")

    call = console.page.get_by_label("Example call: Publish a batch").inner_text()
    run = subprocess.run(
        ["sh", "-c", call],
        env=environment(KEY=server.operator_key),
        capture_output=True,
        check=True,
    )

    assert [event["org_id"] for event in json.loads(run.stdout)["data"]] == [2, 2]


def test_the_operator_makes_a_customers_link(console, visit):
    console.press("Customer’s link")
    console.press("Make link")
    console.shows("It works once")

    customer = visit()
    customer.page.goto(console.page.locator("#secret").inner_text())

    customer.shows("No webhooks yet")
    customer.lacks("Organisations")
