# Written by scripts/generate-clients from the OpenAPI document. Do not edit.
# ruff: noqa: E501
"""One method for each operation of the API, plain and async."""

from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Generator
from typing import Any, TypeVar

from hookstep import models
from hookstep._call import Call

T = TypeVar("T")


class Operations(ABC):
    @abstractmethod
    def _call(self, call: Call[T]) -> T: ...

    @abstractmethod
    def _iterate(self, call: Call[Any]) -> Generator[Any, None, None]: ...

    @abstractmethod
    def _follow(self, call: Call[Any]) -> Generator[Any, None, None]: ...

    def check_health(self) -> str:
        """Check that the process is alive."""
        return self._call(Call("GET", "/healthz"))

    def read_metrics(self) -> str:
        """Read the metrics, in Prometheus's text format.

        It needs a key with `all_orgs` and the scope `metrics:read`.
        """
        return self._call(Call("GET", "/metrics"))

    def check_readiness(self) -> str:
        """Check that the server should be sent requests."""
        return self._call(Call("GET", "/readyz"))

    def list_api_keys(
        self,
        *,
        limit: models.Limit | None = None,
        cursor: models.Cursor | None = None,
        org_slug: str | None = None,
        org_id: int | str | None = None,
    ) -> models.PageOfApiKey:
        """List API keys.

        The operator also sees the keys for all organisations.

        It needs a key with the role `admin` and the scope `keys:manage`.
        """
        return self._call(
            Call(
                "GET",
                "/v1/api-keys",
                query={"limit": limit, "cursor": cursor},
                headers={"X-Org-Slug": org_slug, "X-Org-Id": org_id},
            )
        )

    def iter_api_keys(
        self,
        *,
        limit: models.Limit | None = None,
        cursor: models.Cursor | None = None,
        org_slug: str | None = None,
        org_id: int | str | None = None,
    ) -> Generator[models.ApiKey, None, None]:
        """List API keys, item by item over all pages."""
        return self._iterate(
            Call(
                "GET",
                "/v1/api-keys",
                query={"limit": limit, "cursor": cursor},
                headers={"X-Org-Slug": org_slug, "X-Org-Id": org_id},
            )
        )

    def create_api_key(
        self,
        body: models.CreateApiKey,
        *,
        idempotency_key: str | None = None,
        org_slug: str | None = None,
        org_id: int | str | None = None,
    ) -> models.NewApiKey:
        """Create an API key.

        No key grants more than it holds.

        It needs a key with the role `admin` and the scope `keys:manage`.
        """
        return self._call(
            Call(
                "POST",
                "/v1/api-keys",
                body=body,
                headers={
                    "Idempotency-Key": idempotency_key,
                    "X-Org-Slug": org_slug,
                    "X-Org-Id": org_id,
                },
            )
        )

    def revoke_api_key(
        self, id: models.ApiKeyId, *, org_slug: str | None = None, org_id: int | str | None = None
    ) -> None:
        """Revoke an API key.

        It needs a key with the role `admin` and the scope `keys:manage`.
        """
        self._call(
            Call(
                "DELETE",
                "/v1/api-keys/{id}",
                segments={"id": id},
                headers={"X-Org-Slug": org_slug, "X-Org-Id": org_id},
            )
        )

    def list_audit_entries(
        self,
        *,
        limit: models.Limit | None = None,
        cursor: models.Cursor | None = None,
        org_slug: str | None = None,
        org_id: int | str | None = None,
    ) -> models.PageOfAuditEntry:
        """Read the audit log.

        Newest first. With `X-Org-Id: *` it covers all organisations, deleted ones too, and the server's own changes.

        It needs a key with the scope `audit:read`.
        """
        return self._call(
            Call(
                "GET",
                "/v1/audit",
                query={"limit": limit, "cursor": cursor},
                headers={"X-Org-Slug": org_slug, "X-Org-Id": org_id},
            )
        )

    def iter_audit_entries(
        self,
        *,
        limit: models.Limit | None = None,
        cursor: models.Cursor | None = None,
        org_slug: str | None = None,
        org_id: int | str | None = None,
    ) -> Generator[models.AuditEntry, None, None]:
        """Read the audit log, item by item over all pages."""
        return self._iterate(
            Call(
                "GET",
                "/v1/audit",
                query={"limit": limit, "cursor": cursor},
                headers={"X-Org-Slug": org_slug, "X-Org-Id": org_id},
            )
        )

    def describe_catalog(self) -> models.CatalogDocument:
        """Get the catalog as an OpenAPI document.

        Its `webhooks` describe the delivered body of each type that the key may see.

        Any key may call it.
        """
        return self._call(Call("GET", "/v1/catalog/openapi.json"))

    def create_console_link(
        self,
        body: models.CreateConsoleLink | None = None,
        *,
        idempotency_key: str | None = None,
        org_slug: str | None = None,
        org_id: int | str | None = None,
    ) -> models.ConsoleLink:
        """Create a link into the console.

        It works once, within 15 minutes. By default it signs in as an admin of this one organisation, who can manage
        webhooks and read its feed.

        It needs a key with the role `admin` and the scope `webhooks:manage`.
        """
        return self._call(
            Call(
                "POST",
                "/v1/console-links",
                body=body,
                headers={
                    "Idempotency-Key": idempotency_key,
                    "X-Org-Slug": org_slug,
                    "X-Org-Id": org_id,
                },
            )
        )

    def list_event_types(
        self, *, limit: models.Limit | None = None, cursor: models.Cursor | None = None
    ) -> models.PageOfCatalogEntry:
        """List event types.

        Any key may call it.
        """
        return self._call(Call("GET", "/v1/event-types", query={"limit": limit, "cursor": cursor}))

    def iter_event_types(
        self, *, limit: models.Limit | None = None, cursor: models.Cursor | None = None
    ) -> Generator[models.CatalogEntry, None, None]:
        """List event types, item by item over all pages."""
        return self._iterate(
            Call("GET", "/v1/event-types", query={"limit": limit, "cursor": cursor})
        )

    def delete_event_type(self, type: models.EventType) -> None:
        """Delete an event type.

        It can still be published, unchecked.

        It needs a key with `all_orgs` and the scope `orgs:manage`.
        """
        self._call(Call("DELETE", "/v1/event-types/{type}", segments={"type": type}))

    def get_event_type(self, type: models.EventType) -> models.CatalogEntry:
        """Get an event type.

        Any key may call it.
        """
        return self._call(Call("GET", "/v1/event-types/{type}", segments={"type": type}))

    def put_event_type(
        self, type: models.EventType, body: models.PutEventType | None = None
    ) -> models.CatalogEntry:
        """Add or replace an event type.

        From now on, an event of this type whose `data` fails the schema is refused.

        It needs a key with `all_orgs` and the scope `orgs:manage`.
        """
        return self._call(Call("PUT", "/v1/event-types/{type}", body=body, segments={"type": type}))

    def publish_event(
        self,
        body: models.PublishEvent,
        *,
        idempotency_key: str | None = None,
        traceparent: str | None = None,
        tracestate: str | None = None,
        org_slug: str | None = None,
        org_id: int | str | None = None,
    ) -> models.Receipt:
        """Publish an event.

        202 means that the event and all its deliveries are on disk.

        It needs a key with the scope `events:publish`.
        """
        return self._call(
            Call(
                "POST",
                "/v1/events",
                body=body,
                headers={
                    "Idempotency-Key": idempotency_key,
                    "traceparent": traceparent,
                    "tracestate": tracestate,
                    "X-Org-Slug": org_slug,
                    "X-Org-Id": org_id,
                },
            )
        )

    def publish_batch(
        self,
        body: models.PublishBatch,
        *,
        idempotency_key: str | None = None,
        traceparent: str | None = None,
        tracestate: str | None = None,
        org_slug: str | None = None,
        org_id: int | str | None = None,
    ) -> models.Receipts:
        """Publish a batch of events.

        All are stored, in the order given, or none is.

        It needs a key with the scope `events:publish`.
        """
        return self._call(
            Call(
                "POST",
                "/v1/events/batch",
                body=body,
                headers={
                    "Idempotency-Key": idempotency_key,
                    "traceparent": traceparent,
                    "tracestate": tracestate,
                    "X-Org-Slug": org_slug,
                    "X-Org-Id": org_id,
                },
            )
        )

    def publish_bulk(
        self,
        body: models.PublishBulk,
        *,
        idempotency_key: str | None = None,
        traceparent: str | None = None,
        tracestate: str | None = None,
        org_slug: str | None = None,
        org_id: int | str | None = None,
    ) -> models.BulkResults:
        """Publish events to many organisations.

        Each is judged alone, and order holds within an organisation. After one that is refused, the later ones about the same
        object are refused too.

        It needs a key with the scope `events:publish`.
        """
        return self._call(
            Call(
                "POST",
                "/v1/events/bulk",
                body=body,
                headers={
                    "Idempotency-Key": idempotency_key,
                    "traceparent": traceparent,
                    "tracestate": tracestate,
                    "X-Org-Slug": org_slug,
                    "X-Org-Id": org_id,
                },
            )
        )

    def erase_events(
        self,
        body: models.Erase,
        *,
        idempotency_key: str | None = None,
        org_slug: str | None = None,
        org_id: int | str | None = None,
    ) -> models.Erased:
        """Erase an event, or all about an object.

        Their deliveries and logged answers go with them, and what was still pending is never sent. With `only_data`,
        the events and their logs stay. Needs `events:erase`.

        It needs a key with the scope `events:erase`, which no other scope includes; the operator key can make such a key.
        """
        return self._call(
            Call(
                "POST",
                "/v1/events/erase",
                body=body,
                headers={
                    "Idempotency-Key": idempotency_key,
                    "X-Org-Slug": org_slug,
                    "X-Org-Id": org_id,
                },
            )
        )

    def list_orgs(
        self,
        *,
        q: str | None = None,
        limit: models.Limit | None = None,
        cursor: models.Cursor | None = None,
    ) -> models.PageOfOrg:
        """List organisations.

        It needs a key with `all_orgs` and the scope `orgs:manage`.
        """
        return self._call(Call("GET", "/v1/orgs", query={"q": q, "limit": limit, "cursor": cursor}))

    def iter_orgs(
        self,
        *,
        q: str | None = None,
        limit: models.Limit | None = None,
        cursor: models.Cursor | None = None,
    ) -> Generator[models.Org, None, None]:
        """List organisations, item by item over all pages."""
        return self._iterate(
            Call("GET", "/v1/orgs", query={"q": q, "limit": limit, "cursor": cursor})
        )

    def create_org(
        self, body: models.CreateOrg, *, idempotency_key: str | None = None
    ) -> models.Org:
        """Create an organisation.

        It needs a key with `all_orgs` and the scope `orgs:manage`.
        """
        return self._call(
            Call("POST", "/v1/orgs", body=body, headers={"Idempotency-Key": idempotency_key})
        )

    def delete_org(self, id: str) -> None:
        """Delete an organisation.

        Erases all that it holds: keys, webhooks, events and deliveries.

        It needs a key with `all_orgs` and the scope `orgs:manage`.
        """
        self._call(Call("DELETE", "/v1/orgs/{id}", segments={"id": id}))

    def get_org(self, id: str) -> models.Org:
        """Get an organisation.

        It needs a key with `all_orgs` and the scope `orgs:manage`.
        """
        return self._call(Call("GET", "/v1/orgs/{id}", segments={"id": id}))

    def update_org(self, id: str, body: models.UpdateOrg | None = None) -> models.Org:
        """Change an organisation.

        It needs a key with `all_orgs` and the scope `orgs:manage`.
        """
        return self._call(Call("PATCH", "/v1/orgs/{id}", body=body, segments={"id": id}))

    def create_recovery(
        self,
        body: models.CreateRecovery,
        *,
        idempotency_key: str | None = None,
        org_slug: str | None = None,
        org_id: int | str | None = None,
    ) -> models.RecoveryPreview | models.Recovery:
        """Resend what was missed.

        Exactly the undelivered events join their lines, so running it twice sends nothing twice. With `X-Org-Id: *` it covers
        all organisations.

        It needs a key with the role `admin` and the scope `webhooks:manage`.
        """
        return self._call(
            Call(
                "POST",
                "/v1/recoveries",
                body=body,
                headers={
                    "Idempotency-Key": idempotency_key,
                    "X-Org-Slug": org_slug,
                    "X-Org-Id": org_id,
                },
            )
        )

    def cancel_recovery(
        self, id: models.RecoveryId, *, org_slug: str | None = None, org_id: int | str | None = None
    ) -> None:
        """Cancel a recovery.

        The events that have joined a line stay there.

        It needs a key with the role `admin` and the scope `webhooks:manage`.
        """
        self._call(
            Call(
                "DELETE",
                "/v1/recoveries/{id}",
                segments={"id": id},
                headers={"X-Org-Slug": org_slug, "X-Org-Id": org_id},
            )
        )

    def get_recovery(
        self, id: models.RecoveryId, *, org_slug: str | None = None, org_id: int | str | None = None
    ) -> models.Recovery:
        """Get a recovery.

        It needs a key with the scope `webhooks:read`, or the role `admin` and the scope `webhooks:manage`.
        """
        return self._call(
            Call(
                "GET",
                "/v1/recoveries/{id}",
                segments={"id": id},
                headers={"X-Org-Slug": org_slug, "X-Org-Id": org_id},
            )
        )

    def list_sources(
        self,
        *,
        limit: models.Limit | None = None,
        cursor: models.Cursor | None = None,
        org_slug: str | None = None,
        org_id: int | str | None = None,
    ) -> models.PageOfSource:
        """List sources.

        It needs a key with the role `admin` and the scope `webhooks:manage`.
        """
        return self._call(
            Call(
                "GET",
                "/v1/sources",
                query={"limit": limit, "cursor": cursor},
                headers={"X-Org-Slug": org_slug, "X-Org-Id": org_id},
            )
        )

    def iter_sources(
        self,
        *,
        limit: models.Limit | None = None,
        cursor: models.Cursor | None = None,
        org_slug: str | None = None,
        org_id: int | str | None = None,
    ) -> Generator[models.Source, None, None]:
        """List sources, item by item over all pages."""
        return self._iterate(
            Call(
                "GET",
                "/v1/sources",
                query={"limit": limit, "cursor": cursor},
                headers={"X-Org-Slug": org_slug, "X-Org-Id": org_id},
            )
        )

    def create_source(
        self,
        body: models.CreateSource,
        *,
        idempotency_key: str | None = None,
        org_slug: str | None = None,
        org_id: int | str | None = None,
    ) -> models.Source:
        """Create a source.

        Give its `url` to the provider. Each request there that verifies becomes an event.

        It needs a key with the role `admin` and the scope `webhooks:manage`.
        """
        return self._call(
            Call(
                "POST",
                "/v1/sources",
                body=body,
                headers={
                    "Idempotency-Key": idempotency_key,
                    "X-Org-Slug": org_slug,
                    "X-Org-Id": org_id,
                },
            )
        )

    def delete_source(
        self, id: models.SourceId, *, org_slug: str | None = None, org_id: int | str | None = None
    ) -> None:
        """Delete a source.

        Its URL stops working, and its events stay.

        It needs a key with the role `admin` and the scope `webhooks:manage`.
        """
        self._call(
            Call(
                "DELETE",
                "/v1/sources/{id}",
                segments={"id": id},
                headers={"X-Org-Slug": org_slug, "X-Org-Id": org_id},
            )
        )

    def get_source(
        self, id: models.SourceId, *, org_slug: str | None = None, org_id: int | str | None = None
    ) -> models.Source:
        """Get a source.

        It needs a key with the role `admin` and the scope `webhooks:manage`.
        """
        return self._call(
            Call(
                "GET",
                "/v1/sources/{id}",
                segments={"id": id},
                headers={"X-Org-Slug": org_slug, "X-Org-Id": org_id},
            )
        )

    def update_source(
        self,
        id: models.SourceId,
        body: models.UpdateSource | None = None,
        *,
        org_slug: str | None = None,
        org_id: int | str | None = None,
    ) -> models.Source:
        """Change a source.

        It needs a key with the role `admin` and the scope `webhooks:manage`.
        """
        return self._call(
            Call(
                "PATCH",
                "/v1/sources/{id}",
                body=body,
                segments={"id": id},
                headers={"X-Org-Slug": org_slug, "X-Org-Id": org_id},
            )
        )

    def try_transformation(
        self,
        body: models.TryTransformation,
        *,
        idempotency_key: str | None = None,
        org_slug: str | None = None,
        org_id: int | str | None = None,
    ) -> models.TransformationTrial:
        """Try a transformation.

        Runs a script on an event. Nothing is stored or sent.

        It needs a key with the role `admin` and the scope `webhooks:manage`.
        """
        return self._call(
            Call(
                "POST",
                "/v1/transformations/try",
                body=body,
                headers={
                    "Idempotency-Key": idempotency_key,
                    "X-Org-Slug": org_slug,
                    "X-Org-Id": org_id,
                },
            )
        )

    def list_events(
        self,
        *,
        type: list[str] | None = None,
        webhook_id: models.WebhookRef | None = None,
        object_id: str | None = None,
        object_type: str | None = None,
        idempotency_key: str | None = None,
        created_since: models.Timestamp | None = None,
        created_before: models.Timestamp | None = None,
        limit: models.Limit | None = None,
        cursor: models.Cursor | None = None,
        wait: float | None = None,
        org_slug: str | None = None,
        org_id: int | str | None = None,
    ) -> models.FeedPage:
        """List events.

        Oldest first. `next_cursor` is always set: keep it and ask again with the same filters, and no event is missed.

        It needs a key with the scope `events:read` or `webhooks:read`, or the role `admin` and the scope `webhooks:manage`.
        """
        return self._call(
            Call(
                "GET",
                "/v1/webhook-events",
                query={
                    "type": type,
                    "webhook_id": webhook_id,
                    "object_id": object_id,
                    "object_type": object_type,
                    "idempotency_key": idempotency_key,
                    "created_since": created_since,
                    "created_before": created_before,
                    "limit": limit,
                    "cursor": cursor,
                    "wait": wait,
                },
                headers={"X-Org-Slug": org_slug, "X-Org-Id": org_id},
            )
        )

    def iter_events(
        self,
        *,
        type: list[str] | None = None,
        webhook_id: models.WebhookRef | None = None,
        object_id: str | None = None,
        object_type: str | None = None,
        idempotency_key: str | None = None,
        created_since: models.Timestamp | None = None,
        created_before: models.Timestamp | None = None,
        limit: models.Limit | None = None,
        cursor: models.Cursor | None = None,
        org_slug: str | None = None,
        org_id: int | str | None = None,
    ) -> Generator[models.Event, None, None]:
        """List events, item by item over all pages."""
        return self._iterate(
            Call(
                "GET",
                "/v1/webhook-events",
                query={
                    "type": type,
                    "webhook_id": webhook_id,
                    "object_id": object_id,
                    "object_type": object_type,
                    "idempotency_key": idempotency_key,
                    "created_since": created_since,
                    "created_before": created_before,
                    "limit": limit,
                    "cursor": cursor,
                },
                headers={"X-Org-Slug": org_slug, "X-Org-Id": org_id},
            )
        )

    def follow_events(
        self,
        *,
        type: list[str] | None = None,
        webhook_id: models.WebhookRef | None = None,
        object_id: str | None = None,
        object_type: str | None = None,
        idempotency_key: str | None = None,
        created_since: models.Timestamp | None = None,
        created_before: models.Timestamp | None = None,
        limit: models.Limit | None = None,
        cursor: models.Cursor | None = None,
        org_slug: str | None = None,
        org_id: int | str | None = None,
    ) -> Generator[models.FeedPage, None, None]:
        """Follow the feed, page by page and without end.

        Handle a page's `data`, then store its `next_cursor` to start from next time.
        """
        return self._follow(
            Call(
                "GET",
                "/v1/webhook-events",
                query={
                    "type": type,
                    "webhook_id": webhook_id,
                    "object_id": object_id,
                    "object_type": object_type,
                    "idempotency_key": idempotency_key,
                    "created_since": created_since,
                    "created_before": created_before,
                    "limit": limit,
                    "cursor": cursor,
                },
                headers={"X-Org-Slug": org_slug, "X-Org-Id": org_id},
            )
        )

    def get_event(
        self,
        event_id: models.EventId,
        *,
        org_slug: str | None = None,
        org_id: int | str | None = None,
    ) -> models.Event:
        """Get an event.

        It needs a key with the scope `events:read` or `webhooks:read`, or the role `admin` and the scope `webhooks:manage`.
        """
        return self._call(
            Call(
                "GET",
                "/v1/webhook-events/{event_id}",
                segments={"event_id": event_id},
                headers={"X-Org-Slug": org_slug, "X-Org-Id": org_id},
            )
        )

    def list_outcomes(
        self,
        event_id: models.EventId,
        *,
        limit: models.Limit | None = None,
        cursor: models.Cursor | None = None,
        org_slug: str | None = None,
        org_id: int | str | None = None,
    ) -> models.PageOfOutcome:
        """Explain an event.

        What became of it at each webhook that the organisation has, or has had since the event.

        It needs a key with the scope `webhooks:read`, or the role `admin` and the scope `webhooks:manage`.
        """
        return self._call(
            Call(
                "GET",
                "/v1/webhook-events/{event_id}/outcomes",
                segments={"event_id": event_id},
                query={"limit": limit, "cursor": cursor},
                headers={"X-Org-Slug": org_slug, "X-Org-Id": org_id},
            )
        )

    def iter_outcomes(
        self,
        event_id: models.EventId,
        *,
        limit: models.Limit | None = None,
        cursor: models.Cursor | None = None,
        org_slug: str | None = None,
        org_id: int | str | None = None,
    ) -> Generator[models.Outcome, None, None]:
        """Explain an event, item by item over all pages."""
        return self._iterate(
            Call(
                "GET",
                "/v1/webhook-events/{event_id}/outcomes",
                segments={"event_id": event_id},
                query={"limit": limit, "cursor": cursor},
                headers={"X-Org-Slug": org_slug, "X-Org-Id": org_id},
            )
        )

    def list_webhooks(
        self,
        *,
        status: models.WebhookStatus | None = None,
        limit: models.Limit | None = None,
        cursor: models.Cursor | None = None,
        org_slug: str | None = None,
        org_id: int | str | None = None,
    ) -> models.PageOfWebhook:
        """List webhooks.

        With `X-Org-Id: *`, those of all organisations.

        It needs a key with the scope `webhooks:read`, or the role `admin` and the scope `webhooks:manage`.
        """
        return self._call(
            Call(
                "GET",
                "/v1/webhooks",
                query={"status": status, "limit": limit, "cursor": cursor},
                headers={"X-Org-Slug": org_slug, "X-Org-Id": org_id},
            )
        )

    def iter_webhooks(
        self,
        *,
        status: models.WebhookStatus | None = None,
        limit: models.Limit | None = None,
        cursor: models.Cursor | None = None,
        org_slug: str | None = None,
        org_id: int | str | None = None,
    ) -> Generator[models.Webhook, None, None]:
        """List webhooks, item by item over all pages."""
        return self._iterate(
            Call(
                "GET",
                "/v1/webhooks",
                query={"status": status, "limit": limit, "cursor": cursor},
                headers={"X-Org-Slug": org_slug, "X-Org-Id": org_id},
            )
        )

    def create_webhook(
        self,
        body: models.CreateWebhook,
        *,
        idempotency_key: str | None = None,
        org_slug: str | None = None,
        org_id: int | str | None = None,
    ) -> models.WebhookWithSecret:
        """Register a webhook.

        It gets the events that are published from now on.

        It needs a key with the role `admin` and the scope `webhooks:manage`.
        """
        return self._call(
            Call(
                "POST",
                "/v1/webhooks",
                body=body,
                headers={
                    "Idempotency-Key": idempotency_key,
                    "X-Org-Slug": org_slug,
                    "X-Org-Id": org_id,
                },
            )
        )

    def delete_webhook(
        self, id: models.WebhookRef, *, org_slug: str | None = None, org_id: int | str | None = None
    ) -> None:
        """Delete a webhook.

        It needs a key with the role `admin` and the scope `webhooks:manage`.
        """
        self._call(
            Call(
                "DELETE",
                "/v1/webhooks/{id}",
                segments={"id": id},
                headers={"X-Org-Slug": org_slug, "X-Org-Id": org_id},
            )
        )

    def get_webhook(
        self, id: models.WebhookRef, *, org_slug: str | None = None, org_id: int | str | None = None
    ) -> models.Webhook:
        """Get a webhook.

        It needs a key with the scope `webhooks:read`, or the role `admin` and the scope `webhooks:manage`.
        """
        return self._call(
            Call(
                "GET",
                "/v1/webhooks/{id}",
                segments={"id": id},
                headers={"X-Org-Slug": org_slug, "X-Org-Id": org_id},
            )
        )

    def update_webhook(
        self,
        id: models.WebhookRef,
        body: models.UpdateWebhook | None = None,
        *,
        org_slug: str | None = None,
        org_id: int | str | None = None,
    ) -> models.Webhook:
        """Change a webhook.

        A change of `events`, `channels` or `filter` applies to later events, and any other change to every later attempt.

        It needs a key with the role `admin` and the scope `webhooks:manage`.
        """
        return self._call(
            Call(
                "PATCH",
                "/v1/webhooks/{id}",
                body=body,
                segments={"id": id},
                headers={"X-Org-Slug": org_slug, "X-Org-Id": org_id},
            )
        )

    def list_deliveries(
        self,
        id: models.WebhookRef,
        *,
        status: models.DeliveryStatus | None = None,
        event_id: models.EventId | None = None,
        created_since: models.Timestamp | None = None,
        created_before: models.Timestamp | None = None,
        limit: models.Limit | None = None,
        cursor: models.Cursor | None = None,
        org_slug: str | None = None,
        org_id: int | str | None = None,
    ) -> models.PageOfDelivery:
        """List a webhook's deliveries.

        Newest first.

        It needs a key with the scope `webhooks:read`, or the role `admin` and the scope `webhooks:manage`.
        """
        return self._call(
            Call(
                "GET",
                "/v1/webhooks/{id}/deliveries",
                segments={"id": id},
                query={
                    "status": status,
                    "event_id": event_id,
                    "created_since": created_since,
                    "created_before": created_before,
                    "limit": limit,
                    "cursor": cursor,
                },
                headers={"X-Org-Slug": org_slug, "X-Org-Id": org_id},
            )
        )

    def iter_deliveries(
        self,
        id: models.WebhookRef,
        *,
        status: models.DeliveryStatus | None = None,
        event_id: models.EventId | None = None,
        created_since: models.Timestamp | None = None,
        created_before: models.Timestamp | None = None,
        limit: models.Limit | None = None,
        cursor: models.Cursor | None = None,
        org_slug: str | None = None,
        org_id: int | str | None = None,
    ) -> Generator[models.Delivery, None, None]:
        """List a webhook's deliveries, item by item over all pages."""
        return self._iterate(
            Call(
                "GET",
                "/v1/webhooks/{id}/deliveries",
                segments={"id": id},
                query={
                    "status": status,
                    "event_id": event_id,
                    "created_since": created_since,
                    "created_before": created_before,
                    "limit": limit,
                    "cursor": cursor,
                },
                headers={"X-Org-Slug": org_slug, "X-Org-Id": org_id},
            )
        )

    def get_delivery(
        self,
        id: models.WebhookRef,
        delivery_id: models.DeliveryId,
        *,
        org_slug: str | None = None,
        org_id: int | str | None = None,
    ) -> models.Delivery:
        """Get a delivery.

        It needs a key with the scope `webhooks:read`, or the role `admin` and the scope `webhooks:manage`.
        """
        return self._call(
            Call(
                "GET",
                "/v1/webhooks/{id}/deliveries/{delivery_id}",
                segments={"id": id, "delivery_id": delivery_id},
                headers={"X-Org-Slug": org_slug, "X-Org-Id": org_id},
            )
        )

    def redeliver(
        self,
        id: models.WebhookRef,
        delivery_id: models.DeliveryId,
        *,
        idempotency_key: str | None = None,
        org_slug: str | None = None,
        org_id: int | str | None = None,
    ) -> models.Delivery:
        """Redeliver.

        One extra attempt of a finished delivery or of a pending one that waits for no other, ahead of whatever is waiting.

        It needs a key with the role `admin` and the scope `webhooks:manage`.
        """
        return self._call(
            Call(
                "POST",
                "/v1/webhooks/{id}/deliveries/{delivery_id}/redeliver",
                segments={"id": id, "delivery_id": delivery_id},
                headers={
                    "Idempotency-Key": idempotency_key,
                    "X-Org-Slug": org_slug,
                    "X-Org-Id": org_id,
                },
            )
        )

    def skip_delivery(
        self,
        id: models.WebhookRef,
        delivery_id: models.DeliveryId,
        *,
        idempotency_key: str | None = None,
        org_slug: str | None = None,
        org_id: int | str | None = None,
    ) -> models.Delivery:
        """Skip a pending delivery.

        It needs a key with the role `admin` and the scope `webhooks:manage`.
        """
        return self._call(
            Call(
                "POST",
                "/v1/webhooks/{id}/deliveries/{delivery_id}/skip",
                segments={"id": id, "delivery_id": delivery_id},
                headers={
                    "Idempotency-Key": idempotency_key,
                    "X-Org-Slug": org_slug,
                    "X-Org-Id": org_id,
                },
            )
        )

    def disable_webhook(
        self,
        id: models.WebhookRef,
        *,
        idempotency_key: str | None = None,
        org_slug: str | None = None,
        org_id: int | str | None = None,
    ) -> models.Webhook:
        """Disable a webhook.

        Until it is resumed, it collects nothing and counts nothing as undelivered. What is pending stays in its line.

        It needs a key with the role `admin` and the scope `webhooks:manage`.
        """
        return self._call(
            Call(
                "POST",
                "/v1/webhooks/{id}/disable",
                segments={"id": id},
                headers={
                    "Idempotency-Key": idempotency_key,
                    "X-Org-Slug": org_slug,
                    "X-Org-Id": org_id,
                },
            )
        )

    def pause_webhook(
        self,
        id: models.WebhookRef,
        *,
        idempotency_key: str | None = None,
        org_slug: str | None = None,
        org_id: int | str | None = None,
    ) -> models.Webhook:
        """Pause a webhook.

        It keeps collecting deliveries.

        It needs a key with the role `admin` and the scope `webhooks:manage`.
        """
        return self._call(
            Call(
                "POST",
                "/v1/webhooks/{id}/pause",
                segments={"id": id},
                headers={
                    "Idempotency-Key": idempotency_key,
                    "X-Org-Slug": org_slug,
                    "X-Org-Id": org_id,
                },
            )
        )

    def cancel_replay(
        self, id: models.WebhookRef, *, org_slug: str | None = None, org_id: int | str | None = None
    ) -> None:
        """Cancel a replay.

        The events that have joined the line stay there.

        It needs a key with the role `admin` and the scope `webhooks:manage`.
        """
        self._call(
            Call(
                "DELETE",
                "/v1/webhooks/{id}/replay",
                segments={"id": id},
                headers={"X-Org-Slug": org_slug, "X-Org-Id": org_id},
            )
        )

    def replay_events(
        self,
        id: models.WebhookRef,
        body: models.ReplayRange,
        *,
        idempotency_key: str | None = None,
        org_slug: str | None = None,
        org_id: int | str | None = None,
    ) -> models.ReplayPreview | models.Webhook:
        """Replay a range of the feed.

        The matching events join the end of the line in order, with the ids and sequences that they had.

        It needs a key with the role `admin` and the scope `webhooks:manage`.
        """
        return self._call(
            Call(
                "POST",
                "/v1/webhooks/{id}/replay",
                body=body,
                segments={"id": id},
                headers={
                    "Idempotency-Key": idempotency_key,
                    "X-Org-Slug": org_slug,
                    "X-Org-Id": org_id,
                },
            )
        )

    def resume_webhook(
        self,
        id: models.WebhookRef,
        body: models.Resume | None = None,
        *,
        idempotency_key: str | None = None,
        org_slug: str | None = None,
        org_id: int | str | None = None,
    ) -> models.Webhook:
        """Resume a webhook.

        Sends the head of its line at once, and enables it if it was disabled. `undelivered` then says how many events it has missed,
        and a recovery sends those.

        It needs a key with the role `admin` and the scope `webhooks:manage`.
        """
        return self._call(
            Call(
                "POST",
                "/v1/webhooks/{id}/resume",
                body=body,
                segments={"id": id},
                headers={
                    "Idempotency-Key": idempotency_key,
                    "X-Org-Slug": org_slug,
                    "X-Org-Id": org_id,
                },
            )
        )

    def revoke_previous_secret(
        self,
        id: models.WebhookRef,
        *,
        idempotency_key: str | None = None,
        org_slug: str | None = None,
        org_id: int | str | None = None,
    ) -> models.Webhook:
        """Revoke a webhook's previous secrets.

        It needs a key with the role `admin` and the scope `webhooks:manage`.
        """
        return self._call(
            Call(
                "POST",
                "/v1/webhooks/{id}/revoke-previous-secret",
                segments={"id": id},
                headers={
                    "Idempotency-Key": idempotency_key,
                    "X-Org-Slug": org_slug,
                    "X-Org-Id": org_id,
                },
            )
        )

    def rotate_secret(
        self,
        id: models.WebhookRef,
        body: models.RotateSecret | None = None,
        *,
        idempotency_key: str | None = None,
        org_slug: str | None = None,
        org_id: int | str | None = None,
    ) -> models.WebhookWithSecret:
        """Rotate a webhook's secret.

        During the overlap, every attempt is signed with the previous secret too.

        It needs a key with the role `admin` and the scope `webhooks:manage`.
        """
        return self._call(
            Call(
                "POST",
                "/v1/webhooks/{id}/rotate-secret",
                body=body,
                segments={"id": id},
                headers={
                    "Idempotency-Key": idempotency_key,
                    "X-Org-Slug": org_slug,
                    "X-Org-Id": org_id,
                },
            )
        )

    def skip_deliveries(
        self,
        id: models.WebhookRef,
        body: models.SkipThrough,
        *,
        idempotency_key: str | None = None,
        org_slug: str | None = None,
        org_id: int | str | None = None,
    ) -> models.Skipped:
        """Skip every pending delivery up to a position.

        It needs a key with the role `admin` and the scope `webhooks:manage`.
        """
        return self._call(
            Call(
                "POST",
                "/v1/webhooks/{id}/skip",
                body=body,
                segments={"id": id},
                headers={
                    "Idempotency-Key": idempotency_key,
                    "X-Org-Slug": org_slug,
                    "X-Org-Id": org_id,
                },
            )
        )

    def test_webhook(
        self,
        id: models.WebhookRef,
        body: models.Test | None = None,
        *,
        idempotency_key: str | None = None,
        org_slug: str | None = None,
        org_id: int | str | None = None,
    ) -> models.TestResult:
        """Send a test event.

        It goes out at once, whatever the webhook's status, and changes nothing.

        It needs a key with the role `admin` and the scope `webhooks:manage`.
        """
        return self._call(
            Call(
                "POST",
                "/v1/webhooks/{id}/test",
                body=body,
                segments={"id": id},
                headers={
                    "Idempotency-Key": idempotency_key,
                    "X-Org-Slug": org_slug,
                    "X-Org-Id": org_id,
                },
            )
        )


class AsyncOperations(ABC):
    @abstractmethod
    async def _call(self, call: Call[T]) -> T: ...

    @abstractmethod
    def _iterate(self, call: Call[Any]) -> AsyncGenerator[Any, None]: ...

    @abstractmethod
    def _follow(self, call: Call[Any]) -> AsyncGenerator[Any, None]: ...

    async def check_health(self) -> str:
        """Check that the process is alive."""
        return await self._call(Call("GET", "/healthz"))

    async def read_metrics(self) -> str:
        """Read the metrics, in Prometheus's text format.

        It needs a key with `all_orgs` and the scope `metrics:read`.
        """
        return await self._call(Call("GET", "/metrics"))

    async def check_readiness(self) -> str:
        """Check that the server should be sent requests."""
        return await self._call(Call("GET", "/readyz"))

    async def list_api_keys(
        self,
        *,
        limit: models.Limit | None = None,
        cursor: models.Cursor | None = None,
        org_slug: str | None = None,
        org_id: int | str | None = None,
    ) -> models.PageOfApiKey:
        """List API keys.

        The operator also sees the keys for all organisations.

        It needs a key with the role `admin` and the scope `keys:manage`.
        """
        return await self._call(
            Call(
                "GET",
                "/v1/api-keys",
                query={"limit": limit, "cursor": cursor},
                headers={"X-Org-Slug": org_slug, "X-Org-Id": org_id},
            )
        )

    def iter_api_keys(
        self,
        *,
        limit: models.Limit | None = None,
        cursor: models.Cursor | None = None,
        org_slug: str | None = None,
        org_id: int | str | None = None,
    ) -> AsyncGenerator[models.ApiKey, None]:
        """List API keys, item by item over all pages."""
        return self._iterate(
            Call(
                "GET",
                "/v1/api-keys",
                query={"limit": limit, "cursor": cursor},
                headers={"X-Org-Slug": org_slug, "X-Org-Id": org_id},
            )
        )

    async def create_api_key(
        self,
        body: models.CreateApiKey,
        *,
        idempotency_key: str | None = None,
        org_slug: str | None = None,
        org_id: int | str | None = None,
    ) -> models.NewApiKey:
        """Create an API key.

        No key grants more than it holds.

        It needs a key with the role `admin` and the scope `keys:manage`.
        """
        return await self._call(
            Call(
                "POST",
                "/v1/api-keys",
                body=body,
                headers={
                    "Idempotency-Key": idempotency_key,
                    "X-Org-Slug": org_slug,
                    "X-Org-Id": org_id,
                },
            )
        )

    async def revoke_api_key(
        self, id: models.ApiKeyId, *, org_slug: str | None = None, org_id: int | str | None = None
    ) -> None:
        """Revoke an API key.

        It needs a key with the role `admin` and the scope `keys:manage`.
        """
        await self._call(
            Call(
                "DELETE",
                "/v1/api-keys/{id}",
                segments={"id": id},
                headers={"X-Org-Slug": org_slug, "X-Org-Id": org_id},
            )
        )

    async def list_audit_entries(
        self,
        *,
        limit: models.Limit | None = None,
        cursor: models.Cursor | None = None,
        org_slug: str | None = None,
        org_id: int | str | None = None,
    ) -> models.PageOfAuditEntry:
        """Read the audit log.

        Newest first. With `X-Org-Id: *` it covers all organisations, deleted ones too, and the server's own changes.

        It needs a key with the scope `audit:read`.
        """
        return await self._call(
            Call(
                "GET",
                "/v1/audit",
                query={"limit": limit, "cursor": cursor},
                headers={"X-Org-Slug": org_slug, "X-Org-Id": org_id},
            )
        )

    def iter_audit_entries(
        self,
        *,
        limit: models.Limit | None = None,
        cursor: models.Cursor | None = None,
        org_slug: str | None = None,
        org_id: int | str | None = None,
    ) -> AsyncGenerator[models.AuditEntry, None]:
        """Read the audit log, item by item over all pages."""
        return self._iterate(
            Call(
                "GET",
                "/v1/audit",
                query={"limit": limit, "cursor": cursor},
                headers={"X-Org-Slug": org_slug, "X-Org-Id": org_id},
            )
        )

    async def describe_catalog(self) -> models.CatalogDocument:
        """Get the catalog as an OpenAPI document.

        Its `webhooks` describe the delivered body of each type that the key may see.

        Any key may call it.
        """
        return await self._call(Call("GET", "/v1/catalog/openapi.json"))

    async def create_console_link(
        self,
        body: models.CreateConsoleLink | None = None,
        *,
        idempotency_key: str | None = None,
        org_slug: str | None = None,
        org_id: int | str | None = None,
    ) -> models.ConsoleLink:
        """Create a link into the console.

        It works once, within 15 minutes. By default it signs in as an admin of this one organisation, who can manage
        webhooks and read its feed.

        It needs a key with the role `admin` and the scope `webhooks:manage`.
        """
        return await self._call(
            Call(
                "POST",
                "/v1/console-links",
                body=body,
                headers={
                    "Idempotency-Key": idempotency_key,
                    "X-Org-Slug": org_slug,
                    "X-Org-Id": org_id,
                },
            )
        )

    async def list_event_types(
        self, *, limit: models.Limit | None = None, cursor: models.Cursor | None = None
    ) -> models.PageOfCatalogEntry:
        """List event types.

        Any key may call it.
        """
        return await self._call(
            Call("GET", "/v1/event-types", query={"limit": limit, "cursor": cursor})
        )

    def iter_event_types(
        self, *, limit: models.Limit | None = None, cursor: models.Cursor | None = None
    ) -> AsyncGenerator[models.CatalogEntry, None]:
        """List event types, item by item over all pages."""
        return self._iterate(
            Call("GET", "/v1/event-types", query={"limit": limit, "cursor": cursor})
        )

    async def delete_event_type(self, type: models.EventType) -> None:
        """Delete an event type.

        It can still be published, unchecked.

        It needs a key with `all_orgs` and the scope `orgs:manage`.
        """
        await self._call(Call("DELETE", "/v1/event-types/{type}", segments={"type": type}))

    async def get_event_type(self, type: models.EventType) -> models.CatalogEntry:
        """Get an event type.

        Any key may call it.
        """
        return await self._call(Call("GET", "/v1/event-types/{type}", segments={"type": type}))

    async def put_event_type(
        self, type: models.EventType, body: models.PutEventType | None = None
    ) -> models.CatalogEntry:
        """Add or replace an event type.

        From now on, an event of this type whose `data` fails the schema is refused.

        It needs a key with `all_orgs` and the scope `orgs:manage`.
        """
        return await self._call(
            Call("PUT", "/v1/event-types/{type}", body=body, segments={"type": type})
        )

    async def publish_event(
        self,
        body: models.PublishEvent,
        *,
        idempotency_key: str | None = None,
        traceparent: str | None = None,
        tracestate: str | None = None,
        org_slug: str | None = None,
        org_id: int | str | None = None,
    ) -> models.Receipt:
        """Publish an event.

        202 means that the event and all its deliveries are on disk.

        It needs a key with the scope `events:publish`.
        """
        return await self._call(
            Call(
                "POST",
                "/v1/events",
                body=body,
                headers={
                    "Idempotency-Key": idempotency_key,
                    "traceparent": traceparent,
                    "tracestate": tracestate,
                    "X-Org-Slug": org_slug,
                    "X-Org-Id": org_id,
                },
            )
        )

    async def publish_batch(
        self,
        body: models.PublishBatch,
        *,
        idempotency_key: str | None = None,
        traceparent: str | None = None,
        tracestate: str | None = None,
        org_slug: str | None = None,
        org_id: int | str | None = None,
    ) -> models.Receipts:
        """Publish a batch of events.

        All are stored, in the order given, or none is.

        It needs a key with the scope `events:publish`.
        """
        return await self._call(
            Call(
                "POST",
                "/v1/events/batch",
                body=body,
                headers={
                    "Idempotency-Key": idempotency_key,
                    "traceparent": traceparent,
                    "tracestate": tracestate,
                    "X-Org-Slug": org_slug,
                    "X-Org-Id": org_id,
                },
            )
        )

    async def publish_bulk(
        self,
        body: models.PublishBulk,
        *,
        idempotency_key: str | None = None,
        traceparent: str | None = None,
        tracestate: str | None = None,
        org_slug: str | None = None,
        org_id: int | str | None = None,
    ) -> models.BulkResults:
        """Publish events to many organisations.

        Each is judged alone, and order holds within an organisation. After one that is refused, the later ones about the same
        object are refused too.

        It needs a key with the scope `events:publish`.
        """
        return await self._call(
            Call(
                "POST",
                "/v1/events/bulk",
                body=body,
                headers={
                    "Idempotency-Key": idempotency_key,
                    "traceparent": traceparent,
                    "tracestate": tracestate,
                    "X-Org-Slug": org_slug,
                    "X-Org-Id": org_id,
                },
            )
        )

    async def erase_events(
        self,
        body: models.Erase,
        *,
        idempotency_key: str | None = None,
        org_slug: str | None = None,
        org_id: int | str | None = None,
    ) -> models.Erased:
        """Erase an event, or all about an object.

        Their deliveries and logged answers go with them, and what was still pending is never sent. With `only_data`,
        the events and their logs stay. Needs `events:erase`.

        It needs a key with the scope `events:erase`, which no other scope includes; the operator key can make such a key.
        """
        return await self._call(
            Call(
                "POST",
                "/v1/events/erase",
                body=body,
                headers={
                    "Idempotency-Key": idempotency_key,
                    "X-Org-Slug": org_slug,
                    "X-Org-Id": org_id,
                },
            )
        )

    async def list_orgs(
        self,
        *,
        q: str | None = None,
        limit: models.Limit | None = None,
        cursor: models.Cursor | None = None,
    ) -> models.PageOfOrg:
        """List organisations.

        It needs a key with `all_orgs` and the scope `orgs:manage`.
        """
        return await self._call(
            Call("GET", "/v1/orgs", query={"q": q, "limit": limit, "cursor": cursor})
        )

    def iter_orgs(
        self,
        *,
        q: str | None = None,
        limit: models.Limit | None = None,
        cursor: models.Cursor | None = None,
    ) -> AsyncGenerator[models.Org, None]:
        """List organisations, item by item over all pages."""
        return self._iterate(
            Call("GET", "/v1/orgs", query={"q": q, "limit": limit, "cursor": cursor})
        )

    async def create_org(
        self, body: models.CreateOrg, *, idempotency_key: str | None = None
    ) -> models.Org:
        """Create an organisation.

        It needs a key with `all_orgs` and the scope `orgs:manage`.
        """
        return await self._call(
            Call("POST", "/v1/orgs", body=body, headers={"Idempotency-Key": idempotency_key})
        )

    async def delete_org(self, id: str) -> None:
        """Delete an organisation.

        Erases all that it holds: keys, webhooks, events and deliveries.

        It needs a key with `all_orgs` and the scope `orgs:manage`.
        """
        await self._call(Call("DELETE", "/v1/orgs/{id}", segments={"id": id}))

    async def get_org(self, id: str) -> models.Org:
        """Get an organisation.

        It needs a key with `all_orgs` and the scope `orgs:manage`.
        """
        return await self._call(Call("GET", "/v1/orgs/{id}", segments={"id": id}))

    async def update_org(self, id: str, body: models.UpdateOrg | None = None) -> models.Org:
        """Change an organisation.

        It needs a key with `all_orgs` and the scope `orgs:manage`.
        """
        return await self._call(Call("PATCH", "/v1/orgs/{id}", body=body, segments={"id": id}))

    async def create_recovery(
        self,
        body: models.CreateRecovery,
        *,
        idempotency_key: str | None = None,
        org_slug: str | None = None,
        org_id: int | str | None = None,
    ) -> models.RecoveryPreview | models.Recovery:
        """Resend what was missed.

        Exactly the undelivered events join their lines, so running it twice sends nothing twice. With `X-Org-Id: *` it covers
        all organisations.

        It needs a key with the role `admin` and the scope `webhooks:manage`.
        """
        return await self._call(
            Call(
                "POST",
                "/v1/recoveries",
                body=body,
                headers={
                    "Idempotency-Key": idempotency_key,
                    "X-Org-Slug": org_slug,
                    "X-Org-Id": org_id,
                },
            )
        )

    async def cancel_recovery(
        self, id: models.RecoveryId, *, org_slug: str | None = None, org_id: int | str | None = None
    ) -> None:
        """Cancel a recovery.

        The events that have joined a line stay there.

        It needs a key with the role `admin` and the scope `webhooks:manage`.
        """
        await self._call(
            Call(
                "DELETE",
                "/v1/recoveries/{id}",
                segments={"id": id},
                headers={"X-Org-Slug": org_slug, "X-Org-Id": org_id},
            )
        )

    async def get_recovery(
        self, id: models.RecoveryId, *, org_slug: str | None = None, org_id: int | str | None = None
    ) -> models.Recovery:
        """Get a recovery.

        It needs a key with the scope `webhooks:read`, or the role `admin` and the scope `webhooks:manage`.
        """
        return await self._call(
            Call(
                "GET",
                "/v1/recoveries/{id}",
                segments={"id": id},
                headers={"X-Org-Slug": org_slug, "X-Org-Id": org_id},
            )
        )

    async def list_sources(
        self,
        *,
        limit: models.Limit | None = None,
        cursor: models.Cursor | None = None,
        org_slug: str | None = None,
        org_id: int | str | None = None,
    ) -> models.PageOfSource:
        """List sources.

        It needs a key with the role `admin` and the scope `webhooks:manage`.
        """
        return await self._call(
            Call(
                "GET",
                "/v1/sources",
                query={"limit": limit, "cursor": cursor},
                headers={"X-Org-Slug": org_slug, "X-Org-Id": org_id},
            )
        )

    def iter_sources(
        self,
        *,
        limit: models.Limit | None = None,
        cursor: models.Cursor | None = None,
        org_slug: str | None = None,
        org_id: int | str | None = None,
    ) -> AsyncGenerator[models.Source, None]:
        """List sources, item by item over all pages."""
        return self._iterate(
            Call(
                "GET",
                "/v1/sources",
                query={"limit": limit, "cursor": cursor},
                headers={"X-Org-Slug": org_slug, "X-Org-Id": org_id},
            )
        )

    async def create_source(
        self,
        body: models.CreateSource,
        *,
        idempotency_key: str | None = None,
        org_slug: str | None = None,
        org_id: int | str | None = None,
    ) -> models.Source:
        """Create a source.

        Give its `url` to the provider. Each request there that verifies becomes an event.

        It needs a key with the role `admin` and the scope `webhooks:manage`.
        """
        return await self._call(
            Call(
                "POST",
                "/v1/sources",
                body=body,
                headers={
                    "Idempotency-Key": idempotency_key,
                    "X-Org-Slug": org_slug,
                    "X-Org-Id": org_id,
                },
            )
        )

    async def delete_source(
        self, id: models.SourceId, *, org_slug: str | None = None, org_id: int | str | None = None
    ) -> None:
        """Delete a source.

        Its URL stops working, and its events stay.

        It needs a key with the role `admin` and the scope `webhooks:manage`.
        """
        await self._call(
            Call(
                "DELETE",
                "/v1/sources/{id}",
                segments={"id": id},
                headers={"X-Org-Slug": org_slug, "X-Org-Id": org_id},
            )
        )

    async def get_source(
        self, id: models.SourceId, *, org_slug: str | None = None, org_id: int | str | None = None
    ) -> models.Source:
        """Get a source.

        It needs a key with the role `admin` and the scope `webhooks:manage`.
        """
        return await self._call(
            Call(
                "GET",
                "/v1/sources/{id}",
                segments={"id": id},
                headers={"X-Org-Slug": org_slug, "X-Org-Id": org_id},
            )
        )

    async def update_source(
        self,
        id: models.SourceId,
        body: models.UpdateSource | None = None,
        *,
        org_slug: str | None = None,
        org_id: int | str | None = None,
    ) -> models.Source:
        """Change a source.

        It needs a key with the role `admin` and the scope `webhooks:manage`.
        """
        return await self._call(
            Call(
                "PATCH",
                "/v1/sources/{id}",
                body=body,
                segments={"id": id},
                headers={"X-Org-Slug": org_slug, "X-Org-Id": org_id},
            )
        )

    async def try_transformation(
        self,
        body: models.TryTransformation,
        *,
        idempotency_key: str | None = None,
        org_slug: str | None = None,
        org_id: int | str | None = None,
    ) -> models.TransformationTrial:
        """Try a transformation.

        Runs a script on an event. Nothing is stored or sent.

        It needs a key with the role `admin` and the scope `webhooks:manage`.
        """
        return await self._call(
            Call(
                "POST",
                "/v1/transformations/try",
                body=body,
                headers={
                    "Idempotency-Key": idempotency_key,
                    "X-Org-Slug": org_slug,
                    "X-Org-Id": org_id,
                },
            )
        )

    async def list_events(
        self,
        *,
        type: list[str] | None = None,
        webhook_id: models.WebhookRef | None = None,
        object_id: str | None = None,
        object_type: str | None = None,
        idempotency_key: str | None = None,
        created_since: models.Timestamp | None = None,
        created_before: models.Timestamp | None = None,
        limit: models.Limit | None = None,
        cursor: models.Cursor | None = None,
        wait: float | None = None,
        org_slug: str | None = None,
        org_id: int | str | None = None,
    ) -> models.FeedPage:
        """List events.

        Oldest first. `next_cursor` is always set: keep it and ask again with the same filters, and no event is missed.

        It needs a key with the scope `events:read` or `webhooks:read`, or the role `admin` and the scope `webhooks:manage`.
        """
        return await self._call(
            Call(
                "GET",
                "/v1/webhook-events",
                query={
                    "type": type,
                    "webhook_id": webhook_id,
                    "object_id": object_id,
                    "object_type": object_type,
                    "idempotency_key": idempotency_key,
                    "created_since": created_since,
                    "created_before": created_before,
                    "limit": limit,
                    "cursor": cursor,
                    "wait": wait,
                },
                headers={"X-Org-Slug": org_slug, "X-Org-Id": org_id},
            )
        )

    def iter_events(
        self,
        *,
        type: list[str] | None = None,
        webhook_id: models.WebhookRef | None = None,
        object_id: str | None = None,
        object_type: str | None = None,
        idempotency_key: str | None = None,
        created_since: models.Timestamp | None = None,
        created_before: models.Timestamp | None = None,
        limit: models.Limit | None = None,
        cursor: models.Cursor | None = None,
        org_slug: str | None = None,
        org_id: int | str | None = None,
    ) -> AsyncGenerator[models.Event, None]:
        """List events, item by item over all pages."""
        return self._iterate(
            Call(
                "GET",
                "/v1/webhook-events",
                query={
                    "type": type,
                    "webhook_id": webhook_id,
                    "object_id": object_id,
                    "object_type": object_type,
                    "idempotency_key": idempotency_key,
                    "created_since": created_since,
                    "created_before": created_before,
                    "limit": limit,
                    "cursor": cursor,
                },
                headers={"X-Org-Slug": org_slug, "X-Org-Id": org_id},
            )
        )

    def follow_events(
        self,
        *,
        type: list[str] | None = None,
        webhook_id: models.WebhookRef | None = None,
        object_id: str | None = None,
        object_type: str | None = None,
        idempotency_key: str | None = None,
        created_since: models.Timestamp | None = None,
        created_before: models.Timestamp | None = None,
        limit: models.Limit | None = None,
        cursor: models.Cursor | None = None,
        org_slug: str | None = None,
        org_id: int | str | None = None,
    ) -> AsyncGenerator[models.FeedPage, None]:
        """Follow the feed, page by page and without end.

        Handle a page's `data`, then store its `next_cursor` to start from next time.
        """
        return self._follow(
            Call(
                "GET",
                "/v1/webhook-events",
                query={
                    "type": type,
                    "webhook_id": webhook_id,
                    "object_id": object_id,
                    "object_type": object_type,
                    "idempotency_key": idempotency_key,
                    "created_since": created_since,
                    "created_before": created_before,
                    "limit": limit,
                    "cursor": cursor,
                },
                headers={"X-Org-Slug": org_slug, "X-Org-Id": org_id},
            )
        )

    async def get_event(
        self,
        event_id: models.EventId,
        *,
        org_slug: str | None = None,
        org_id: int | str | None = None,
    ) -> models.Event:
        """Get an event.

        It needs a key with the scope `events:read` or `webhooks:read`, or the role `admin` and the scope `webhooks:manage`.
        """
        return await self._call(
            Call(
                "GET",
                "/v1/webhook-events/{event_id}",
                segments={"event_id": event_id},
                headers={"X-Org-Slug": org_slug, "X-Org-Id": org_id},
            )
        )

    async def list_outcomes(
        self,
        event_id: models.EventId,
        *,
        limit: models.Limit | None = None,
        cursor: models.Cursor | None = None,
        org_slug: str | None = None,
        org_id: int | str | None = None,
    ) -> models.PageOfOutcome:
        """Explain an event.

        What became of it at each webhook that the organisation has, or has had since the event.

        It needs a key with the scope `webhooks:read`, or the role `admin` and the scope `webhooks:manage`.
        """
        return await self._call(
            Call(
                "GET",
                "/v1/webhook-events/{event_id}/outcomes",
                segments={"event_id": event_id},
                query={"limit": limit, "cursor": cursor},
                headers={"X-Org-Slug": org_slug, "X-Org-Id": org_id},
            )
        )

    def iter_outcomes(
        self,
        event_id: models.EventId,
        *,
        limit: models.Limit | None = None,
        cursor: models.Cursor | None = None,
        org_slug: str | None = None,
        org_id: int | str | None = None,
    ) -> AsyncGenerator[models.Outcome, None]:
        """Explain an event, item by item over all pages."""
        return self._iterate(
            Call(
                "GET",
                "/v1/webhook-events/{event_id}/outcomes",
                segments={"event_id": event_id},
                query={"limit": limit, "cursor": cursor},
                headers={"X-Org-Slug": org_slug, "X-Org-Id": org_id},
            )
        )

    async def list_webhooks(
        self,
        *,
        status: models.WebhookStatus | None = None,
        limit: models.Limit | None = None,
        cursor: models.Cursor | None = None,
        org_slug: str | None = None,
        org_id: int | str | None = None,
    ) -> models.PageOfWebhook:
        """List webhooks.

        With `X-Org-Id: *`, those of all organisations.

        It needs a key with the scope `webhooks:read`, or the role `admin` and the scope `webhooks:manage`.
        """
        return await self._call(
            Call(
                "GET",
                "/v1/webhooks",
                query={"status": status, "limit": limit, "cursor": cursor},
                headers={"X-Org-Slug": org_slug, "X-Org-Id": org_id},
            )
        )

    def iter_webhooks(
        self,
        *,
        status: models.WebhookStatus | None = None,
        limit: models.Limit | None = None,
        cursor: models.Cursor | None = None,
        org_slug: str | None = None,
        org_id: int | str | None = None,
    ) -> AsyncGenerator[models.Webhook, None]:
        """List webhooks, item by item over all pages."""
        return self._iterate(
            Call(
                "GET",
                "/v1/webhooks",
                query={"status": status, "limit": limit, "cursor": cursor},
                headers={"X-Org-Slug": org_slug, "X-Org-Id": org_id},
            )
        )

    async def create_webhook(
        self,
        body: models.CreateWebhook,
        *,
        idempotency_key: str | None = None,
        org_slug: str | None = None,
        org_id: int | str | None = None,
    ) -> models.WebhookWithSecret:
        """Register a webhook.

        It gets the events that are published from now on.

        It needs a key with the role `admin` and the scope `webhooks:manage`.
        """
        return await self._call(
            Call(
                "POST",
                "/v1/webhooks",
                body=body,
                headers={
                    "Idempotency-Key": idempotency_key,
                    "X-Org-Slug": org_slug,
                    "X-Org-Id": org_id,
                },
            )
        )

    async def delete_webhook(
        self, id: models.WebhookRef, *, org_slug: str | None = None, org_id: int | str | None = None
    ) -> None:
        """Delete a webhook.

        It needs a key with the role `admin` and the scope `webhooks:manage`.
        """
        await self._call(
            Call(
                "DELETE",
                "/v1/webhooks/{id}",
                segments={"id": id},
                headers={"X-Org-Slug": org_slug, "X-Org-Id": org_id},
            )
        )

    async def get_webhook(
        self, id: models.WebhookRef, *, org_slug: str | None = None, org_id: int | str | None = None
    ) -> models.Webhook:
        """Get a webhook.

        It needs a key with the scope `webhooks:read`, or the role `admin` and the scope `webhooks:manage`.
        """
        return await self._call(
            Call(
                "GET",
                "/v1/webhooks/{id}",
                segments={"id": id},
                headers={"X-Org-Slug": org_slug, "X-Org-Id": org_id},
            )
        )

    async def update_webhook(
        self,
        id: models.WebhookRef,
        body: models.UpdateWebhook | None = None,
        *,
        org_slug: str | None = None,
        org_id: int | str | None = None,
    ) -> models.Webhook:
        """Change a webhook.

        A change of `events`, `channels` or `filter` applies to later events, and any other change to every later attempt.

        It needs a key with the role `admin` and the scope `webhooks:manage`.
        """
        return await self._call(
            Call(
                "PATCH",
                "/v1/webhooks/{id}",
                body=body,
                segments={"id": id},
                headers={"X-Org-Slug": org_slug, "X-Org-Id": org_id},
            )
        )

    async def list_deliveries(
        self,
        id: models.WebhookRef,
        *,
        status: models.DeliveryStatus | None = None,
        event_id: models.EventId | None = None,
        created_since: models.Timestamp | None = None,
        created_before: models.Timestamp | None = None,
        limit: models.Limit | None = None,
        cursor: models.Cursor | None = None,
        org_slug: str | None = None,
        org_id: int | str | None = None,
    ) -> models.PageOfDelivery:
        """List a webhook's deliveries.

        Newest first.

        It needs a key with the scope `webhooks:read`, or the role `admin` and the scope `webhooks:manage`.
        """
        return await self._call(
            Call(
                "GET",
                "/v1/webhooks/{id}/deliveries",
                segments={"id": id},
                query={
                    "status": status,
                    "event_id": event_id,
                    "created_since": created_since,
                    "created_before": created_before,
                    "limit": limit,
                    "cursor": cursor,
                },
                headers={"X-Org-Slug": org_slug, "X-Org-Id": org_id},
            )
        )

    def iter_deliveries(
        self,
        id: models.WebhookRef,
        *,
        status: models.DeliveryStatus | None = None,
        event_id: models.EventId | None = None,
        created_since: models.Timestamp | None = None,
        created_before: models.Timestamp | None = None,
        limit: models.Limit | None = None,
        cursor: models.Cursor | None = None,
        org_slug: str | None = None,
        org_id: int | str | None = None,
    ) -> AsyncGenerator[models.Delivery, None]:
        """List a webhook's deliveries, item by item over all pages."""
        return self._iterate(
            Call(
                "GET",
                "/v1/webhooks/{id}/deliveries",
                segments={"id": id},
                query={
                    "status": status,
                    "event_id": event_id,
                    "created_since": created_since,
                    "created_before": created_before,
                    "limit": limit,
                    "cursor": cursor,
                },
                headers={"X-Org-Slug": org_slug, "X-Org-Id": org_id},
            )
        )

    async def get_delivery(
        self,
        id: models.WebhookRef,
        delivery_id: models.DeliveryId,
        *,
        org_slug: str | None = None,
        org_id: int | str | None = None,
    ) -> models.Delivery:
        """Get a delivery.

        It needs a key with the scope `webhooks:read`, or the role `admin` and the scope `webhooks:manage`.
        """
        return await self._call(
            Call(
                "GET",
                "/v1/webhooks/{id}/deliveries/{delivery_id}",
                segments={"id": id, "delivery_id": delivery_id},
                headers={"X-Org-Slug": org_slug, "X-Org-Id": org_id},
            )
        )

    async def redeliver(
        self,
        id: models.WebhookRef,
        delivery_id: models.DeliveryId,
        *,
        idempotency_key: str | None = None,
        org_slug: str | None = None,
        org_id: int | str | None = None,
    ) -> models.Delivery:
        """Redeliver.

        One extra attempt of a finished delivery or of a pending one that waits for no other, ahead of whatever is waiting.

        It needs a key with the role `admin` and the scope `webhooks:manage`.
        """
        return await self._call(
            Call(
                "POST",
                "/v1/webhooks/{id}/deliveries/{delivery_id}/redeliver",
                segments={"id": id, "delivery_id": delivery_id},
                headers={
                    "Idempotency-Key": idempotency_key,
                    "X-Org-Slug": org_slug,
                    "X-Org-Id": org_id,
                },
            )
        )

    async def skip_delivery(
        self,
        id: models.WebhookRef,
        delivery_id: models.DeliveryId,
        *,
        idempotency_key: str | None = None,
        org_slug: str | None = None,
        org_id: int | str | None = None,
    ) -> models.Delivery:
        """Skip a pending delivery.

        It needs a key with the role `admin` and the scope `webhooks:manage`.
        """
        return await self._call(
            Call(
                "POST",
                "/v1/webhooks/{id}/deliveries/{delivery_id}/skip",
                segments={"id": id, "delivery_id": delivery_id},
                headers={
                    "Idempotency-Key": idempotency_key,
                    "X-Org-Slug": org_slug,
                    "X-Org-Id": org_id,
                },
            )
        )

    async def disable_webhook(
        self,
        id: models.WebhookRef,
        *,
        idempotency_key: str | None = None,
        org_slug: str | None = None,
        org_id: int | str | None = None,
    ) -> models.Webhook:
        """Disable a webhook.

        Until it is resumed, it collects nothing and counts nothing as undelivered. What is pending stays in its line.

        It needs a key with the role `admin` and the scope `webhooks:manage`.
        """
        return await self._call(
            Call(
                "POST",
                "/v1/webhooks/{id}/disable",
                segments={"id": id},
                headers={
                    "Idempotency-Key": idempotency_key,
                    "X-Org-Slug": org_slug,
                    "X-Org-Id": org_id,
                },
            )
        )

    async def pause_webhook(
        self,
        id: models.WebhookRef,
        *,
        idempotency_key: str | None = None,
        org_slug: str | None = None,
        org_id: int | str | None = None,
    ) -> models.Webhook:
        """Pause a webhook.

        It keeps collecting deliveries.

        It needs a key with the role `admin` and the scope `webhooks:manage`.
        """
        return await self._call(
            Call(
                "POST",
                "/v1/webhooks/{id}/pause",
                segments={"id": id},
                headers={
                    "Idempotency-Key": idempotency_key,
                    "X-Org-Slug": org_slug,
                    "X-Org-Id": org_id,
                },
            )
        )

    async def cancel_replay(
        self, id: models.WebhookRef, *, org_slug: str | None = None, org_id: int | str | None = None
    ) -> None:
        """Cancel a replay.

        The events that have joined the line stay there.

        It needs a key with the role `admin` and the scope `webhooks:manage`.
        """
        await self._call(
            Call(
                "DELETE",
                "/v1/webhooks/{id}/replay",
                segments={"id": id},
                headers={"X-Org-Slug": org_slug, "X-Org-Id": org_id},
            )
        )

    async def replay_events(
        self,
        id: models.WebhookRef,
        body: models.ReplayRange,
        *,
        idempotency_key: str | None = None,
        org_slug: str | None = None,
        org_id: int | str | None = None,
    ) -> models.ReplayPreview | models.Webhook:
        """Replay a range of the feed.

        The matching events join the end of the line in order, with the ids and sequences that they had.

        It needs a key with the role `admin` and the scope `webhooks:manage`.
        """
        return await self._call(
            Call(
                "POST",
                "/v1/webhooks/{id}/replay",
                body=body,
                segments={"id": id},
                headers={
                    "Idempotency-Key": idempotency_key,
                    "X-Org-Slug": org_slug,
                    "X-Org-Id": org_id,
                },
            )
        )

    async def resume_webhook(
        self,
        id: models.WebhookRef,
        body: models.Resume | None = None,
        *,
        idempotency_key: str | None = None,
        org_slug: str | None = None,
        org_id: int | str | None = None,
    ) -> models.Webhook:
        """Resume a webhook.

        Sends the head of its line at once, and enables it if it was disabled. `undelivered` then says how many events it has missed,
        and a recovery sends those.

        It needs a key with the role `admin` and the scope `webhooks:manage`.
        """
        return await self._call(
            Call(
                "POST",
                "/v1/webhooks/{id}/resume",
                body=body,
                segments={"id": id},
                headers={
                    "Idempotency-Key": idempotency_key,
                    "X-Org-Slug": org_slug,
                    "X-Org-Id": org_id,
                },
            )
        )

    async def revoke_previous_secret(
        self,
        id: models.WebhookRef,
        *,
        idempotency_key: str | None = None,
        org_slug: str | None = None,
        org_id: int | str | None = None,
    ) -> models.Webhook:
        """Revoke a webhook's previous secrets.

        It needs a key with the role `admin` and the scope `webhooks:manage`.
        """
        return await self._call(
            Call(
                "POST",
                "/v1/webhooks/{id}/revoke-previous-secret",
                segments={"id": id},
                headers={
                    "Idempotency-Key": idempotency_key,
                    "X-Org-Slug": org_slug,
                    "X-Org-Id": org_id,
                },
            )
        )

    async def rotate_secret(
        self,
        id: models.WebhookRef,
        body: models.RotateSecret | None = None,
        *,
        idempotency_key: str | None = None,
        org_slug: str | None = None,
        org_id: int | str | None = None,
    ) -> models.WebhookWithSecret:
        """Rotate a webhook's secret.

        During the overlap, every attempt is signed with the previous secret too.

        It needs a key with the role `admin` and the scope `webhooks:manage`.
        """
        return await self._call(
            Call(
                "POST",
                "/v1/webhooks/{id}/rotate-secret",
                body=body,
                segments={"id": id},
                headers={
                    "Idempotency-Key": idempotency_key,
                    "X-Org-Slug": org_slug,
                    "X-Org-Id": org_id,
                },
            )
        )

    async def skip_deliveries(
        self,
        id: models.WebhookRef,
        body: models.SkipThrough,
        *,
        idempotency_key: str | None = None,
        org_slug: str | None = None,
        org_id: int | str | None = None,
    ) -> models.Skipped:
        """Skip every pending delivery up to a position.

        It needs a key with the role `admin` and the scope `webhooks:manage`.
        """
        return await self._call(
            Call(
                "POST",
                "/v1/webhooks/{id}/skip",
                body=body,
                segments={"id": id},
                headers={
                    "Idempotency-Key": idempotency_key,
                    "X-Org-Slug": org_slug,
                    "X-Org-Id": org_id,
                },
            )
        )

    async def test_webhook(
        self,
        id: models.WebhookRef,
        body: models.Test | None = None,
        *,
        idempotency_key: str | None = None,
        org_slug: str | None = None,
        org_id: int | str | None = None,
    ) -> models.TestResult:
        """Send a test event.

        It goes out at once, whatever the webhook's status, and changes nothing.

        It needs a key with the role `admin` and the scope `webhooks:manage`.
        """
        return await self._call(
            Call(
                "POST",
                "/v1/webhooks/{id}/test",
                body=body,
                segments={"id": id},
                headers={
                    "Idempotency-Key": idempotency_key,
                    "X-Org-Slug": org_slug,
                    "X-Org-Id": org_id,
                },
            )
        )
