"""What is retried, under which key, and after how long."""

import socket
import time
from email.utils import formatdate

import pytest
from drivers import Failure, once_a_language
from faulty_proxy import CUT_REPLY, HOLD_REPLY, LOSE_REPLY, Reply, json_reply

from harness.process import wait_for

EVENT = {"type": "invoice.paid"}


def stored(server):
    return [event["id"] for event in server.get("/v1/webhook-events")["data"]]


def keys(proxy):
    return {request.headers["idempotency-key"] for request in proxy.requests}


def test_a_lost_reply_leaves_exactly_one_event(each_store, client, server, proxy):
    proxy.faults.append(LOSE_REPLY)

    receipt = client.publish_event(EVENT)

    assert stored(server) == [receipt["id"]]
    assert (len(proxy.requests), len(keys(proxy))) == (2, 1)


@pytest.mark.parametrize("fault", [CUT_REPLY, HOLD_REPLY], ids=["cut", "held"])
@once_a_language
def test_a_reply_that_never_ends_leaves_exactly_one_event(connect, server, proxy, fault):
    proxy.faults.append(fault)

    receipt = connect(timeout_seconds=0.3).publish_event(EVENT)

    assert stored(server) == [receipt["id"]]
    assert len(proxy.requests) >= 2


@once_a_language
def test_each_call_has_its_own_key_unless_it_is_given_one(client):
    assert client.publish_event(EVENT) != client.publish_event(EVENT)
    first, second = (client.publish_event(EVENT, idempotency_key="żółć-🎉") for _ in range(2))
    assert first == second


@once_a_language
def test_a_call_that_gave_up_can_be_repeated_with_the_key_in_its_error(connect, server, proxy):
    client = connect(retries=0)
    proxy.faults.append(LOSE_REPLY)

    with pytest.raises(Failure) as raised:
        client.publish_event(EVENT)
    receipt = client.publish_event(EVENT, idempotency_key=raised.value.idempotency_key)

    assert (raised.value.name, raised.value.may_have_arrived) == ("NoReplyError", True)
    assert stored(server) == [receipt["id"]]


def test_a_rate_limit_is_waited_out(each_store, language, client, server, proxy):
    server.patch(f"/v1/orgs/{server.org}", publish_rate_limit=10)
    server.post("/v1/events/batch", events=[EVENT] * 100)

    # On a slow machine the limit may have recovered by the first call.
    wait_for(lambda: client.publish_batch({"events": [EVENT] * 10}) and language.retried, str)

    refused, accepted = proxy.requests[-2:]
    assert accepted.at - refused.at >= 0.99
    assert language.retried == ["ApiError"]


@once_a_language
def test_a_503_is_retried_no_sooner_than_the_date_that_it_gives(client, server, proxy):
    due = int(time.time() + 1.7)
    proxy.faults.append(Reply(503, headers={"Retry-After": formatdate(due, usegmt=True)}))

    assert [client.publish_event(EVENT)["id"]] == stored(server)
    assert proxy.requests[1].at >= due - 0.01
    assert len(keys(proxy)) == 1


@once_a_language
def test_a_long_retry_after_is_left_to_the_caller(client, proxy):
    proxy.faults.append(Reply(429, headers={"Retry-After": "61"}))

    with pytest.raises(Failure) as raised:
        client.publish_event(EVENT)

    assert (raised.value.status, raised.value.retry_after_seconds) == (429, 61)


@once_a_language
def test_a_change_with_no_key_is_retried_only_if_it_did_nothing(client, server, proxy):
    proxy.faults.extend([LOSE_REPLY, Reply(503), Reply(429)])

    for error in ("no reply", "503"):
        with pytest.raises(Failure, match=error):
            client.update_org(server.org, {"name": "Lost"})
    assert client.update_org(server.org, {"name": "Retried"})["name"] == "Retried"

    assert len(proxy.requests) == 4


def test_a_refused_connection_is_retried_as_often_as_allowed(language):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        client = language.connect(f"http://127.0.0.1:{deaf.getsockname()[1]}", "dummy", retries=1)
        with pytest.raises(Failure) as raised:
            client.delete_webhook("billing")

    assert raised.value.may_have_arrived is False
    assert language.retried == ["NoReplyError"]


@once_a_language
def test_a_health_check_is_not_retried(client, proxy):
    proxy.faults.append(Reply(503))

    with pytest.raises(Failure, match="503"):
        client.check_readiness()


@once_a_language
def test_a_bulk_with_an_unknown_outcome_is_repeated_under_its_key(client, server, proxy):
    unavailable = {"status": 503, "code": "unavailable", "title": "", "detail": ""}
    proxy.faults.append(json_reply(422, {"data": [{"error": unavailable}]}))

    [receipt] = client.publish_bulk({"events": [EVENT]})["data"]

    assert stored(server) == [receipt["id"]]
    assert len(keys(proxy)) == 1


@once_a_language
def test_a_retry_waits_for_a_first_try_that_is_still_under_way(language, connect, server, receiver):
    webhook = server.post("/v1/webhooks", url=receiver.url, events=["*"])
    receiver.answer.before = lambda: wait_for(lambda: "ApiError" in language.retried, str)
    client = connect(f"http://{server.address}", timeout_seconds=0.3)

    outcome = client.test_webhook(webhook["id"])

    assert outcome["event_id"] == receiver.next_delivery().headers["webhook-id"]
    assert outcome["success"]
    assert receiver.arrivals.empty()
