"""Iterating over pages, and following the feed."""

from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import pytest
from drivers import Failure
from faulty_proxy import Reply, json_reply

from harness.process import wait_for
from harness.server import serving


def publish(server, *types):
    receipts = server.post("/v1/events/batch", events=[{"type": each} for each in types])["data"]
    return [receipt["id"] for receipt in receipts]


def ids(events):
    return [event["id"] for event in events]


def test_an_iterator_keeps_its_filters_and_fetches_pages_as_needed(
    each_store, client, server, proxy
):
    published = publish(server, *"abcabcab")

    events = client.iter_events(type=["a", "b"], limit=2)

    assert ids(islice(events, 2)) == published[:2]
    assert len(proxy.requests) == 1
    assert ids(events) == published[3:5] + published[6:]


def test_an_iterator_covers_a_list_under_a_path(each_store, client, server, receiver):
    webhook = server.post("/v1/webhooks", url=receiver.url, events=["*"], status="paused")
    published = publish(server, *"abcde")

    deliveries = client.iter_deliveries(webhook["id"], limit=2)

    assert [delivery["event_id"] for delivery in deliveries] == published[::-1]


def test_an_iterator_passes_an_empty_page_and_reports_damage_at_its_end(client, proxy):
    pages = [
        {"data": [], "damaged": ["webhook 1"], "has_more": True, "next_cursor": "more"},
        {"data": [{"id": "last"}], "has_more": False},
    ]
    proxy.faults.extend(json_reply(200, page) for page in pages)

    webhooks = client.iter_webhooks()

    assert next(webhooks) == {"id": "last"}
    with pytest.raises(Failure) as raised:
        next(webhooks)
    assert (raised.value.name, raised.value.rows) == ("DamagedError", ["webhook 1"])


def test_following_outlasts_a_restart(language, each_store, make_store, tmp_path):
    variables = make_store(each_store)
    with ThreadPoolExecutor() as pool:
        with serving(["serve"], tmp_path, **variables) as server:
            before = publish(server, "a", "a")
            client = language.connect(f"http://{server.address}", server.operator_key, retries=0)
            pages = client.follow_events(type=["a"])
            first = next(pages)
            waiting = pool.submit(next, pages)
        wait_for(lambda: language.retried, lambda: "the client has not seen the server go")

        with serving(["serve"], tmp_path, HOOKSTEP_LISTEN=server.address, **variables) as server:
            after = publish(server, "a", "b", "a")[::2]

            assert ids(first["data"]) == before
            assert ids(waiting.result()["data"]) == after
            resumed = client.follow_events(type=["a"], cursor=first["next_cursor"])
            assert ids(next(resumed)["data"]) == after


def test_following_waits_at_the_server_and_ends_with_a_lasting_refusal(client, server, proxy):
    pages = client.follow_events()
    assert next(pages)["data"] == []
    published = publish(server, "a")
    assert ids(next(pages)["data"]) == published
    assert "wait=25" in proxy.requests[-1].path

    proxy.faults.append(Reply(410))
    with pytest.raises(Failure, match="410"):
        next(pages)
