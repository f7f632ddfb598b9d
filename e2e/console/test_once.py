"""Each form acts once, and says what it did."""

from threading import Event

import pytest
from playwright.sync_api import expect

from harness.process import PATIENCE_SECONDS
from harness.server import LOOPBACK

patient = pytest.mark.parametrize(
    "server", [[*LOOPBACK, "--retry-schedule", "5h,5h,5h"]], indirect=True
)


def sequences(receiver, count):
    return [int(receiver.next_delivery().headers["x-kb-sequence"]) for _ in range(count)]


def hold(receiver):
    """Returns two events: that a request has arrived, and that it may be answered."""
    arrived, released = Event(), Event()
    receiver.answer.before = lambda: (arrived.set(), released.wait(PATIENCE_SECONDS))
    return arrived, released


@pytest.fixture
def stuck(console, server, receiver, open_webhook):
    """A line of three, whose head has failed once. The receiver is well again."""
    receiver.answer.status = 500
    webhook = open_webhook()
    server.post("/v1/events/batch", events=[{"type": "invoice.paid"}] * 3)
    console.shows("has failed 1 time")
    assert sequences(receiver, 1) == [1]
    receiver.answer.status = 204
    return webhook


@patient
def test_retry_now_in_three_tabs_before_during_and_after_the_attempt_sends_once(
    console, server, receiver, stuck
):
    during, after = console.another_tab(), console.another_tab()
    # A button with the focus stays as it is.
    after.page.get_by_role("button", name="Retry now").focus()
    arrived, released = hold(receiver)

    console.press_twice("Retry now")
    assert arrived.wait(PATIENCE_SECONDS)
    during.press("Retry now")
    released.set()
    assert sequences(receiver, 3) == [1, 2, 3]
    console.shows("nothing waits")
    after.press("Retry now")

    after.shows("Nothing more was sent")
    server.post("/v1/events", type="invoice.paid")
    assert sequences(receiver, 1) == [4]


@patient
def test_retry_now_on_a_paused_webhook_is_one_attempt(console, server, receiver, stuck):
    console.press("Pause")
    other = console.another_tab()
    arrived, released = hold(receiver)

    console.press("Retry now")
    assert arrived.wait(PATIENCE_SECONDS)
    other.press("Retry now")
    released.set()

    console.shows("Paused by an admin", "2 attempts")
    server.post(f"{stuck}/resume")
    assert sequences(receiver, 3) == [1, 2, 3]


@patient
def test_retry_now_adds_nothing_to_an_attempt_that_a_pause_left_in_flight(
    console, server, receiver, open_webhook
):
    webhook = open_webhook("/deliveries")
    arrived, released = hold(receiver)
    server.post("/v1/events/batch", events=[{"type": "invoice.paid"}] * 2)
    assert arrived.wait(PATIENCE_SECONDS)
    console.press("#1 invoice.paid")
    server.post(f"{webhook}/pause")

    console.press("Retry now")
    released.set()

    console.shows("Succeeded")
    server.post(f"{webhook}/resume")
    assert sequences(receiver, 2) == [1, 2]


def test_a_double_click_is_one_success(console, server, receiver, open_webhook):
    open_webhook()
    console.press_twice("Send test event")
    console.shows("The test event succeeded")
    console.press("Delete webhook")
    console.press_twice("Delete webhook")
    console.shows("The webhook was deleted")

    console.press("Event catalog")
    console.press("Add type")
    console.fill({"Type": "invoice.paid"})
    console.press_twice("Add type")
    console.shows("Your changes are saved")

    console.press("API keys")
    console.press("Make a key")
    console.page.get_by_label("events:read").check()
    console.press_twice("Make key")
    console.shows("hsk_")
    console.press("Continue to the keys")
    console.page.get_by_role("link", name="Revoke").click()
    console.shows("Revoke this key?")
    console.press_twice("Revoke key")
    console.shows("The key was revoked", "No keys yet")
    assert receiver.arrivals.qsize() == 1


def test_after_stop_the_button_still_works_and_the_test_is_sent_once(
    console, receiver, open_webhook
):
    open_webhook()
    arrived, released = hold(receiver)
    devtools = console.page.context.new_cdp_session(console.page)
    console.page.get_by_role("button", name="Send test event").click(no_wait_after=True)
    assert arrived.wait(PATIENCE_SECONDS)
    devtools.send("Page.stopLoading")

    with console.page.expect_request(lambda request: request.method == "POST"):
        console.page.get_by_role("button", name="Send test event").click(no_wait_after=True)
    released.set()

    console.shows("The test event succeeded")
    assert receiver.arrivals.qsize() == 1


def test_back_and_reload_repeat_neither_an_action_nor_word_of_it(console, server, open_webhook):
    webhook = open_webhook()
    console.press("Pause")
    console.press("Resume")
    console.press("Resume webhook")
    console.shows("The webhook was resumed")
    for again in [
        console.page.reload,
        lambda: console.page.goto(f"{console.page.url}?done=resumed"),
    ]:
        again()
        console.lacks("was resumed")

    console.press("Rotate secret")
    console.press("Rotate secret")
    rotated = server.get(webhook)["updated_at"]
    console.page.reload()
    expect(console.page.locator("#secret")).to_have_count(0)
    console.page.go_back()
    console.shows("Rotate the secret?")
    assert server.get(webhook)["updated_at"] == rotated


def test_erasing_what_is_gone_is_no_success(console, server):
    event = server.post("/v1/events", type="invoice.paid")["id"]
    console.page.goto(f"/console/orgs/1/events/{event}/erase")
    other = console.another_tab()
    console.press("Erase event")
    other.press("Erase event")
    other.shows("Nothing was erased")

    console.page.go_back()
    console.shows("Nothing to erase")
