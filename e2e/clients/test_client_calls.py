"""A call reaches its route with its arguments intact, and a refusal is a typed error."""

import json
import pickle
import secrets

import pytest
from drivers import Client, Failure, once_a_language
from faulty_proxy import Reply

from harness.process import wait_for
from harness.server import REPOSITORY

DOCUMENT = json.loads((REPOSITORY / "crates/hookstep/tests/snapshots/openapi.json").read_bytes())
OPERATIONS = {each["operationId"] for path in DOCUMENT["paths"].values() for each in path.values()}
EVER = {"created_since": "2020-01-01T00:00:00Z"}


def test_every_operation_can_be_called(each_store, connect, server, receiver):
    client, called = connect(f"http://{server.address}"), set()

    def record(name, /, *arguments, **options):
        called.add(name)
        return getattr(client, name)(*arguments, **options)

    api = Client(record)
    slug = f"auth0|{secrets.token_hex(4)}/?#%"
    org = api.create_org({"name": "Other", "slug": slug})
    assert api.update_org(slug, {"name": "Next"}) == api.get_org(org["id"])
    assert api.delete_org(slug) is None
    api.revoke_api_key(api.create_api_key({"scopes": ["events:read"]})["id"])
    assert "url" in api.create_console_link()
    assert api.put_event_type("a/b:c", {"hidden": True}) == api.get_event_type("a/b:c")
    api.delete_event_type("a/b:c")
    source = api.create_source({"name": "shop", "provider": "stripe"})["id"]
    assert api.update_source(source, {"name": "store"}) == api.get_source(source)
    api.delete_source(source)

    hook = api.create_webhook({"url": receiver.url, "events": ["*"], "description": "a"})["id"]
    assert api.update_webhook(hook, {"description": None})["description"] is None
    assert api.test_webhook(hook)["success"]
    assert api.rotate_secret(hook)["previous_secret_expires_at"]
    assert api.revoke_previous_secret(hook)["previous_secret_expires_at"] is None
    assert api.pause_webhook(hook)["status"] == "paused"
    event = api.publish_event({"type": "a"})["id"]
    api.publish_batch({"events": [{"type": "b"}]})
    api.publish_bulk({"events": [{"type": "c"}]})
    assert api.get_webhook(hook)["pending"] == 3
    assert api.get_event(event)["type"] == "a"
    assert api.list_outcomes(event)["data"][0]["verdict"] == "pending"
    [delivery] = api.list_deliveries(hook, event_id=event)["data"]
    assert api.get_delivery(hook, delivery["id"]) == delivery
    assert api.skip_delivery(hook, delivery["id"])["status"] == "skipped"
    assert api.skip_deliveries(hook, {"through_sequence": 3}) == {"skipped": 2}
    assert api.redeliver(hook, delivery["id"])["event_id"] == event
    assert "events" in api.replay_events(hook, EVER | {"dry_run": True})
    api.cancel_replay(hook)
    assert api.disable_webhook(hook)["status"] == "disabled"
    assert api.resume_webhook(hook)["status"] == "active"
    recovery = api.create_recovery(EVER)["id"]
    api.cancel_recovery(recovery)
    wait_for(lambda: api.get_recovery(recovery)["status"] != "running", lambda: "it still runs")
    trial = {"transformation": "function transform() { return null; }", "event": {"type": "a"}}
    assert api.try_transformation(trial)
    assert api.erase_events({"event_id": event}) == {"erased": 1}
    api.delete_webhook(hook)

    # The rest need no argument.
    for name in sorted(OPERATIONS - called):
        assert getattr(api, name)(), name
    assert "\nhookstep_" in api.read_metrics()


@pytest.mark.parametrize("ending", ["", "/"])
@once_a_language
def test_the_url_may_have_a_prefix(connect, proxy, ending):
    assert connect(proxy.url + ending).list_webhooks()["data"] == []
    assert [request.path for request in proxy.requests] == ["/hooks/v1/webhooks"]


@once_a_language
def test_a_call_may_name_another_organisation(client, server):
    other = server.post("/v1/orgs", name="Other", slug=f"s{secrets.token_hex(4)}")

    assert client.publish_event({"type": "a"})["org_id"] == server.org
    assert client.publish_event({"type": "a"}, org_slug=other["slug"])["org_id"] == other["id"]


@once_a_language
def test_data_goes_and_comes_back_undamaged(client, proxy):
    data = {
        "integers": [2**53 - 1, 2**53 + 1, -(2**63) - 1, 10**40],
        "fractions": [0.1234567890123456, 1234567890123456.5, 1.5e300],
        "text": ['say "5n', "12345678901234567890", '\\":12345678901234567890,', "żółć 🎉"],
        "__proto__": {"12345678901234567890": None},
    }

    event = client.publish_event({"type": "a", "data": data})

    assert json.loads(proxy.requests[0].body)["data"] == data
    assert client.get_event(event["id"])["data"] == data


def test_a_refusal_has_the_details_of_its_problem(client, proxy):
    with pytest.raises(Failure, match=r"^422 invalid_value: type") as raised:
        client.publish_event({"type": "no spaces"})

    error = raised.value
    assert (error.name, error.status, error.code) == ("ApiError", 422, "invalid_value")
    assert error.title == "Unprocessable Entity"
    assert error.detail in str(error)
    assert len(proxy.requests) == 1


@once_a_language
def test_a_bulk_that_is_partly_refused_is_an_error(client, proxy):
    with pytest.raises(Failure, match="1 of 2 events") as raised:
        client.publish_bulk({"events": [{"type": "a"}, {"type": "no spaces"}]})

    assert raised.value.name == "BulkError"
    assert {index: each["status"] for index, each in raised.value.refused.items()} == {1: 422}
    assert len(proxy.requests) == 1
    assert client.get_event(raised.value.results[0]["id"])["type"] == "a"


def test_a_reply_that_is_not_hooksteps_is_neither_followed_nor_quoted(client, proxy):
    proxy.faults.append(Reply(200, b"<p>private</p>", {"Content-Type": "text/html"}))
    proxy.faults.append(Reply(307, b"private", {"Location": f"{proxy.url}/v1/events"}))

    for status in (200, 307):
        with pytest.raises(Failure, match=f"^{status} unexpected_reply") as raised:
            client.publish_event({"type": "a"})
        assert "private" not in repr([raised.value, vars(raised.value)])
    assert len(proxy.requests) == 2


@once_a_language
def test_a_wrong_argument_is_refused_unsent_and_unquoted(connect, client, proxy):
    mistakes = [
        lambda: connect(key="private\nkey"),
        lambda: connect(key=""),
        lambda: connect(proxy.url.replace("//", "//me:private@")),
        lambda: connect(proxy.url.removeprefix("http://")),
        lambda: connect(organisation="acme"),
        lambda: client.cancel_replay(".."),
        lambda: client.get_webhook(""),
        lambda: client.publish_event({"type": "a"}, organisation="acme"),
        lambda: client.publish_event({"type": "a"}, idempotency_key="private\nkey"),
        lambda: client.publish_event({"type": "a", "data": float("nan")}),
    ]

    for mistake in mistakes:
        with pytest.raises(Failure) as raised:
            mistake()
        assert raised.value.name == "Misuse"
        assert "private" not in str(raised.value)
    assert proxy.requests == []


def test_a_python_error_survives_pickling(package, proxy):
    with package.Hookstep(proxy.url, "wrong") as client, pytest.raises(package.ApiError) as raised:
        client.publish_event({"type": "a"})

    copy = pickle.loads(pickle.dumps(raised.value))

    assert (copy.code, str(copy)) == ("unauthorized", str(raised.value))
    assert vars(copy) == vars(raised.value)
