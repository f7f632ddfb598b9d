"""Svix's Python SDK, in version 2, against `serve --svix-api`. Together these make every call."""

from base64 import b64encode
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import pytest
from svix import api, models
from svix.api.errors.http_error import HttpError
from svix.api.errors.http_validation_error import HTTPValidationError
from svix.api.message import message_in_raw
from svix.webhooks import Webhook

from harness.process import wait_for

SECRET = "whsec_" + b64encode(b"a dummy secret of 24 b.!").decode()
SCHEMAS = {"1": {"type": "object", "required": ["total"], "examples": [{"total": 42}]}}


@contextmanager
def refused(status):
    with pytest.raises(HTTPValidationError if status == 422 else HttpError) as caught:
        yield
    assert caught.value.status_code == status
    assert caught.value.detail


def names(page):
    return [item.name for item in page.data]


def ids(page):
    return [item.id for item in page.data]


def send(svix, app, **members):
    members = {"event_type": "invoice.paid", "payload": {"total": 1}} | members
    return svix.message.create(
        app, api.MessageIn(**members), api.MessageCreateOptions(with_content=True)
    )


def read(svix, app, message):
    return svix.message.get(app, message, api.MessageGetOptions(with_content=True))


def attempts_at(svix, app, message, count):
    options = api.MessageAttemptListByMsgOptions(with_content=True)

    def logged():
        attempts = svix.message_attempt.list_by_msg(app, message, options).data
        return attempts if len(attempts) == count else None

    return wait_for(logged, lambda: f"{message} has not had {count} attempts")


def test_health(svix, server):
    assert svix.health.get() is None
    # No SDK has this one.
    assert server.get("/api/v1/health/ping") is None


def test_applications(svix):
    given = api.ApplicationIn(name="Acme", uid="42", metadata={"plan": "pro"})
    made = svix.application.create(given)
    assert (made.name, made.uid, made.metadata) == ("Acme", "42", {"plan": "pro"})
    assert svix.application.get("42") == svix.application.get(made.id) == made
    assert svix.application.get_or_create(api.ApplicationIn(name="Other", uid="42")) == made
    with refused(409):
        svix.application.create(given)
    with refused(422):
        svix.application.create(api.ApplicationIn(name=""))

    patched = svix.application.patch("42", api.ApplicationPatch(uid="acme"))
    assert (patched.id, patched.uid, patched.metadata) == (made.id, "acme", {"plan": "pro"})
    replaced = svix.application.upsert("acme", api.ApplicationIn(name="Acme Ltd"))
    assert (replaced.id, replaced.uid, replaced.metadata) == (made.id, None, {})
    assert svix.application.upsert("new", api.ApplicationIn(name="New", uid="new")).uid == "new"

    once = api.ApplicationCreateOptions(idempotency_key="once")
    first = svix.application.create(api.ApplicationIn(name="Once"), once)
    assert svix.application.create(api.ApplicationIn(name="Twice"), once) == first

    def page(iterator=None):
        order = api.Ordering.DESCENDING
        return svix.application.list(
            api.ApplicationListOptions(limit=2, order=order, iterator=iterator)
        )

    newest = page()
    assert (names(newest), newest.done) == (["Once", "New"], False)
    older = page(newest.iterator)
    assert (names(older)[0], older.done) == ("Acme Ltd", True)
    assert names(page(older.prev_iterator)) == ["Once", "New"]

    svix.application.delete(made.id)
    with refused(404):
        svix.application.get(made.id)


def test_event_types(svix, app):
    given = api.EventTypeIn(name="invoice.paid", description="Paid", schemas=SCHEMAS)
    made = svix.event_type.create(given)
    assert svix.event_type.get("invoice.paid") == made
    assert (made.schemas, made.archived) == (SCHEMAS, False)
    with refused(409):
        svix.event_type.create(given)
    assert send(svix, app, payload={"fits": False}).event_type == "invoice.paid"

    patched = svix.event_type.patch("invoice.paid", api.EventTypePatch(deprecated=True))
    assert (patched.deprecated, patched.description, patched.schemas) == (True, "Paid", SCHEMAS)
    svix.event_type.upsert("card.added", models.EventTypeUpsertIn(description="New"))
    replaced = svix.event_type.upsert("card.added", models.EventTypeUpsertIn(description="Added"))
    assert replaced.description == "Added"
    listed = svix.event_type.list()
    assert (names(listed), listed.data[1].schemas) == (["card.added", "invoice.paid"], None)

    svix.event_type.delete("card.added")
    assert svix.event_type.get("card.added").archived
    page = svix.event_type.list(api.EventTypeListOptions(limit=1, with_content=True))
    assert (names(page), page.data[0].schemas, page.done) == (["invoice.paid"], SCHEMAS, True)
    assert len(svix.event_type.list(api.EventTypeListOptions(include_archived=True)).data) == 2
    assert not svix.event_type.create(api.EventTypeIn(name="card.added", description="")).archived

    svix.event_type.delete("card.added", api.EventTypeDeleteOptions(expunge=True))
    with refused(404):
        svix.event_type.patch("card.added", api.EventTypePatch(description="Gone"))


def test_endpoints(svix, app, receiver):
    members = {"uid": "main", "event_types": ["a.b"], "channels": ["eu"], "throttle_rate": 50}
    given = api.EndpointIn(url=receiver.url, metadata={"team": "a"}, **members)
    with refused(422):
        svix.endpoint.create(app, given)
    svix.event_type.create(api.EventTypeIn(name="a.b", description=""))
    made = svix.endpoint.create(app, given)
    assert made.model_dump().items() >= (members | {"disabled": False, "description": ""}).items()
    assert svix.endpoint.get("acme", "main") == svix.endpoint.get(app, made.id) == made
    with refused(409):
        svix.endpoint.create(app, given)

    patched = svix.endpoint.patch(app, "main", api.EndpointPatch(channels=None, disabled=True))
    assert (patched.channels, patched.disabled, patched.event_types) == (None, True, ["a.b"])
    replaced = svix.endpoint.upsert(app, "main", models.EndpointUpsertIn(url=receiver.url))
    assert (replaced.id, replaced.disabled, replaced.metadata) == (made.id, False, {})
    assert (replaced.uid, replaced.event_types, replaced.throttle_rate) == (None, None, None)
    second = models.EndpointUpsertIn(url=receiver.url, uid="second", disabled=True)
    second = svix.endpoint.upsert(app, "second", second)
    assert second.disabled
    assert ids(svix.endpoint.list(app)) == [second.id, made.id]

    svix.endpoint.delete(app, "second")
    with refused(404):
        svix.endpoint.get(app, second.id)


def test_secrets_and_headers(svix, app, receiver):
    endpoint = svix.endpoint.create(app, api.EndpointIn(url=receiver.url, secret=SECRET)).id
    headers = {"X-Team": "a", "X-Old": "b", "Authorization": "Bearer dummy"}
    svix.endpoint.set_headers(app, endpoint, api.EndpointHeadersIn(headers=headers))
    changes = api.EndpointHeadersPatchIn(headers={"X-New": "c"}, delete_headers=["X-Old"])
    svix.endpoint.patch_headers(app, endpoint, changes)
    shown = svix.endpoint.get_headers(app, endpoint)
    assert (shown.headers, shown.sensitive) == ({"X-Team": "a", "X-New": "c"}, ["Authorization"])

    assert svix.endpoint.get_secret(app, endpoint).key == SECRET
    rotated = svix.endpoint.rotate_secret(app, endpoint, api.EndpointSecretRotateIn()).key
    assert svix.endpoint.get_secret(app, endpoint).key == rotated != SECRET

    message, delivery = send(svix, app), receiver.next_delivery()
    assert (delivery.headers["svix-id"], delivery.body) == (message.id, b'{"total":1}')
    assert (delivery.headers["authorization"], delivery.headers["x-new"]) == ("Bearer dummy", "c")
    for secret in (SECRET, rotated):
        Webhook(secret).verify(delivery.body, delivery.headers)


def test_messages(svix, app):
    first = send(svix, app, event_id="order-1", channels=["eu"])
    second, third = send(svix, app, event_type="card.added"), send(svix, app)
    assert read(svix, app, "order-1") == read(svix, app, first.id) == first
    assert (first.event_id, first.channels, first.payload) == ("order-1", ["eu"], {"total": 1})
    with refused(409):
        send(svix, app, event_id="order-1", channels=["eu"])

    def listed(**options):
        return svix.message.list(app, api.MessageListOptions(**options))

    newest = listed(limit=2, with_content=False)
    assert (ids(newest), newest.done, newest.data[0].payload) == ([third.id, second.id], False, {})
    oldest = listed(limit=2, iterator=newest.iterator)
    assert (ids(oldest), oldest.done) == ([first.id], True)
    assert ids(listed(limit=1, iterator=oldest.prev_iterator)) == [second.id]
    assert ids(listed(channel="eu")) == [first.id]
    assert ids(listed(event_types=["card.added", "other"])) == [second.id]
    assert ids(listed(after=first.timestamp, before=third.timestamp)) == [second.id]
    assert ids(listed(after=first.timestamp, limit=1)) == [second.id]

    once = api.MessageCreateOptions(idempotency_key="once")
    keyed = api.MessageIn(event_type="a", payload={}, event_id="order-2")
    assert svix.message.create(app, keyed, once) == svix.message.create(app, keyed, once)

    svix.message.expunge_content(app, "order-1")
    assert read(svix, app, first.id).payload == {"expired": True}

    with refused(404):
        send(svix, "later")
    send(svix, "later", application=api.ApplicationIn(name="Later", uid="later"))
    assert svix.application.get("later").name == "Later"


def test_raw_payloads_and_examples(svix, app, receiver):
    endpoint = svix.endpoint.create(app, api.EndpointIn(url=receiver.url, secret=SECRET)).id
    for payload, content_type in ((' {"a": 1.10}\n', None), ("<paid/>", "application/xml")):
        svix.message.create(app, message_in_raw("invoice.paid", payload, content_type))
        delivery = receiver.next_delivery()
        assert delivery.body.decode() == payload
        assert delivery.headers["content-type"] == (content_type or "application/json")

    svix.event_type.create(api.EventTypeIn(name="invoice.paid", description="", schemas=SCHEMAS))
    sent = svix.endpoint.send_example(app, endpoint, api.EventExampleIn(event_type="invoice.paid"))
    delivery = receiver.next_delivery()
    assert (delivery.headers["svix-id"], delivery.body) == (sent.id, b'{"total":42}')
    Webhook(SECRET).verify(delivery.body, delivery.headers)
    with refused(404):
        svix.endpoint.send_example(app, endpoint, api.EventExampleIn(event_type="unknown"))


def test_attempts(svix, app, receiver):
    log, endpoint = (
        svix.message_attempt,
        svix.endpoint.create(app, api.EndpointIn(url=receiver.url)),
    )
    receiver.answer.status, receiver.answer.body = 500, b"down"
    message = send(svix, app, event_id="order-1")
    [failed] = attempts_at(svix, app, "order-1", 1)
    assert (failed.status, failed.response_status_code, failed.response) == (2, 500, "down")
    assert (failed.msg_id, failed.endpoint_id, failed.trigger_type) == (message.id, endpoint.id, 0)
    assert log.get(app, message.id, failed.id) == failed
    [waiting] = log.list_attempted_messages(app, endpoint.id).data
    assert (waiting.id, waiting.status_text) == (message.id, "sending")
    assert waiting.next_attempt > failed.timestamp

    receiver.answer.status, receiver.answer.body = 200, b"thanks"
    since = datetime.now(UTC) - timedelta(hours=1)
    assert svix.endpoint.recover(app, endpoint.id, api.RecoverIn(since=since)).status == "running"
    assert attempts_at(svix, app, message.id, 2)[0].status_text == "success"
    log.resend(app, "order-1", endpoint.id)
    resent = attempts_at(svix, app, message.id, 3)[0]
    assert (resent.trigger_type, resent.response) == (1, "thanks")

    def listed(**options):
        return log.list_by_endpoint(
            app, endpoint.id, api.MessageAttemptListByEndpointOptions(**options)
        )

    newest = listed(limit=2)
    assert (ids(newest)[0], newest.done) == (resent.id, False)
    assert ids(listed(iterator=newest.iterator)) == [failed.id]
    assert ids(listed(status=api.MessageStatus.FAIL)) == [failed.id]
    assert len(listed(status_code_class=api.StatusCodeClass.CODE2XX).data) == 2
    assert ids(listed(event_types=["other"])) == []
    [destination] = log.list_attempted_destinations(app, message.id).data
    assert (destination.id, destination.status_text) == (endpoint.id, "success")
    stats = svix.endpoint.get_stats(app, endpoint.id)
    assert (stats.success, stats.fail, stats.pending) == (2, 1, 0)

    log.expunge_content(app, message.id, failed.id)
    assert log.get(app, message.id, failed.id).response == "EXPUNGED"
    svix.message.expunge_content(app, message.id)
    with refused(400):
        log.resend(app, message.id, endpoint.id)


def test_portal_access_and_logout(svix, app, server):
    def client(token):
        return api.Svix(token, api.SvixOptions(server_url=f"http://{server.address}"))

    with refused(401):
        client("unknown").application.list()
    with refused(403):
        svix.authentication.logout()
    access = svix.authentication.app_portal_access(app, api.AppPortalAccessIn())
    client(access.token).authentication.logout()
    with refused(401):
        client(access.token).authentication.logout()


def test_what_only_the_hosted_service_has_is_refused_in_words(svix, app):
    with pytest.raises(HttpError, match="hosted"):
        svix.integration.list(app)
    with pytest.raises(HTTPValidationError) as caught:
        send(svix, app, deliver_at=datetime.now(UTC))
    assert caught.value.detail[0].loc == ["body", "deliverAt"]
