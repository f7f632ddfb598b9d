// Written by scripts/generate-clients from the OpenAPI document. Do not edit.

import type { Call, CallOptions } from "./call.js";
import type * as models from "./models.js";

/** One method for each operation of the API. */
export abstract class Operations {
  protected abstract call<T>(call: Call): Promise<T>;
  protected abstract iterate<T>(call: Call): AsyncGenerator<T, void>;
  protected abstract follow<T>(call: Call): AsyncGenerator<T, void>;

  /** Check that the process is alive. */
  checkHealth(
    options: CallOptions = {},
  ): Promise<string> {
    return this.call({
      method: "GET",
      path: "/healthz",
      options,
    });
  }

  /**
   * Read the metrics, in Prometheus's text format.
   *
   * It needs a key with `all_orgs` and the scope `metrics:read`.
   */
  readMetrics(
    options: CallOptions = {},
  ): Promise<string> {
    return this.call({
      method: "GET",
      path: "/metrics",
      options,
    });
  }

  /** Check that the server should be sent requests. */
  checkReadiness(
    options: CallOptions = {},
  ): Promise<string> {
    return this.call({
      method: "GET",
      path: "/readyz",
      options,
    });
  }

  /**
   * List API keys.
   *
   * The operator also sees the keys for all organisations.
   *
   * It needs a key with the role `admin` and the scope `keys:manage`.
   */
  listApiKeys(
    { limit, cursor, orgSlug, orgId, ...options }: CallOptions & {
      limit?: models.Limit;
      cursor?: models.Cursor;
      /** The organisation's slug, for a key that serves all of them. */
      orgSlug?: string;
      /** In place of that, its id, or a slug that is not all digits. */
      orgId?: number | string;
    } = {},
  ): Promise<models.PageOfApiKey> {
    return this.call({
      method: "GET",
      path: "/v1/api-keys",
      query: { limit, cursor },
      headers: { "X-Org-Slug": orgSlug, "X-Org-Id": orgId },
      options,
    });
  }

  /** List API keys, item by item over all pages. */
  iterApiKeys(
    { limit, cursor, orgSlug, orgId, ...options }: CallOptions & {
      limit?: models.Limit;
      cursor?: models.Cursor;
      /** The organisation's slug, for a key that serves all of them. */
      orgSlug?: string;
      /** In place of that, its id, or a slug that is not all digits. */
      orgId?: number | string;
    } = {},
  ): AsyncGenerator<models.ApiKey, void> {
    return this.iterate({
      method: "GET",
      path: "/v1/api-keys",
      query: { limit, cursor },
      headers: { "X-Org-Slug": orgSlug, "X-Org-Id": orgId },
      options,
    });
  }

  /**
   * Create an API key.
   *
   * No key grants more than it holds.
   *
   * It needs a key with the role `admin` and the scope `keys:manage`.
   */
  createApiKey(
    body: models.CreateApiKey,
    { idempotencyKey, orgSlug, orgId, ...options }: CallOptions & {
      /** Within 24 hours, a repeat gets the first reply and does nothing. */
      idempotencyKey?: string;
      /** The organisation's slug, for a key that serves all of them. */
      orgSlug?: string;
      /** In place of that, its id, or a slug that is not all digits. */
      orgId?: number | string;
    } = {},
  ): Promise<models.NewApiKey> {
    return this.call({
      method: "POST",
      path: "/v1/api-keys",
      body,
      headers: { "Idempotency-Key": idempotencyKey, "X-Org-Slug": orgSlug, "X-Org-Id": orgId },
      options,
    });
  }

  /**
   * Revoke an API key.
   *
   * It needs a key with the role `admin` and the scope `keys:manage`.
   */
  revokeApiKey(
    id: models.ApiKeyId,
    { orgSlug, orgId, ...options }: CallOptions & {
      /** The organisation's slug, for a key that serves all of them. */
      orgSlug?: string;
      /** In place of that, its id, or a slug that is not all digits. */
      orgId?: number | string;
    } = {},
  ): Promise<void> {
    return this.call({
      method: "DELETE",
      path: "/v1/api-keys/{id}",
      segments: { id },
      headers: { "X-Org-Slug": orgSlug, "X-Org-Id": orgId },
      options,
    });
  }

  /**
   * Read the audit log.
   *
   * Newest first. With `X-Org-Id: *` it covers all organisations, deleted ones too, and the server's own changes.
   *
   * It needs a key with the scope `audit:read`.
   */
  listAuditEntries(
    { limit, cursor, orgSlug, orgId, ...options }: CallOptions & {
      limit?: models.Limit;
      cursor?: models.Cursor;
      /** The organisation's slug, for a key that serves all of them. */
      orgSlug?: string;
      /** In place of that, its id, or a slug that is not all digits. */
      orgId?: number | string;
    } = {},
  ): Promise<models.PageOfAuditEntry> {
    return this.call({
      method: "GET",
      path: "/v1/audit",
      query: { limit, cursor },
      headers: { "X-Org-Slug": orgSlug, "X-Org-Id": orgId },
      options,
    });
  }

  /** Read the audit log, item by item over all pages. */
  iterAuditEntries(
    { limit, cursor, orgSlug, orgId, ...options }: CallOptions & {
      limit?: models.Limit;
      cursor?: models.Cursor;
      /** The organisation's slug, for a key that serves all of them. */
      orgSlug?: string;
      /** In place of that, its id, or a slug that is not all digits. */
      orgId?: number | string;
    } = {},
  ): AsyncGenerator<models.AuditEntry, void> {
    return this.iterate({
      method: "GET",
      path: "/v1/audit",
      query: { limit, cursor },
      headers: { "X-Org-Slug": orgSlug, "X-Org-Id": orgId },
      options,
    });
  }

  /**
   * Get the catalog as an OpenAPI document.
   *
   * Its `webhooks` describe the delivered body of each type that the key may see.
   *
   * Any key may call it.
   */
  describeCatalog(
    options: CallOptions = {},
  ): Promise<models.CatalogDocument> {
    return this.call({
      method: "GET",
      path: "/v1/catalog/openapi.json",
      options,
    });
  }

  /**
   * Create a link into the console.
   *
   * It works once, within 15 minutes. By default it signs in as an admin of this one organisation, who can manage
   * webhooks and read its feed.
   *
   * It needs a key with the role `admin` and the scope `webhooks:manage`.
   */
  createConsoleLink(
    body?: models.CreateConsoleLink,
    { idempotencyKey, orgSlug, orgId, ...options }: CallOptions & {
      /** Within 24 hours, a repeat gets the first reply and does nothing. */
      idempotencyKey?: string;
      /** The organisation's slug, for a key that serves all of them. */
      orgSlug?: string;
      /** In place of that, its id, or a slug that is not all digits. */
      orgId?: number | string;
    } = {},
  ): Promise<models.ConsoleLink> {
    return this.call({
      method: "POST",
      path: "/v1/console-links",
      body,
      headers: { "Idempotency-Key": idempotencyKey, "X-Org-Slug": orgSlug, "X-Org-Id": orgId },
      options,
    });
  }

  /**
   * List event types.
   *
   * Any key may call it.
   */
  listEventTypes(
    { limit, cursor, ...options }: CallOptions & {
      limit?: models.Limit;
      cursor?: models.Cursor;
    } = {},
  ): Promise<models.PageOfCatalogEntry> {
    return this.call({
      method: "GET",
      path: "/v1/event-types",
      query: { limit, cursor },
      options,
    });
  }

  /** List event types, item by item over all pages. */
  iterEventTypes(
    { limit, cursor, ...options }: CallOptions & {
      limit?: models.Limit;
      cursor?: models.Cursor;
    } = {},
  ): AsyncGenerator<models.CatalogEntry, void> {
    return this.iterate({
      method: "GET",
      path: "/v1/event-types",
      query: { limit, cursor },
      options,
    });
  }

  /**
   * Delete an event type.
   *
   * It can still be published, unchecked.
   *
   * It needs a key with `all_orgs` and the scope `orgs:manage`.
   */
  deleteEventType(
    type: models.EventType,
    options: CallOptions = {},
  ): Promise<void> {
    return this.call({
      method: "DELETE",
      path: "/v1/event-types/{type}",
      segments: { type },
      options,
    });
  }

  /**
   * Get an event type.
   *
   * Any key may call it.
   */
  getEventType(
    type: models.EventType,
    options: CallOptions = {},
  ): Promise<models.CatalogEntry> {
    return this.call({
      method: "GET",
      path: "/v1/event-types/{type}",
      segments: { type },
      options,
    });
  }

  /**
   * Add or replace an event type.
   *
   * From now on, an event of this type whose `data` fails the schema is refused.
   *
   * It needs a key with `all_orgs` and the scope `orgs:manage`.
   */
  putEventType(
    type: models.EventType,
    body?: models.PutEventType,
    options: CallOptions = {},
  ): Promise<models.CatalogEntry> {
    return this.call({
      method: "PUT",
      path: "/v1/event-types/{type}",
      body,
      segments: { type },
      options,
    });
  }

  /**
   * Publish an event.
   *
   * 202 means that the event and all its deliveries are on disk.
   *
   * It needs a key with the scope `events:publish`.
   */
  publishEvent(
    body: models.PublishEvent,
    { idempotencyKey, traceparent, tracestate, orgSlug, orgId, ...options }: CallOptions & {
      /** Within 24 hours, a repeat gets the first reply and does nothing. */
      idempotencyKey?: string;
      /** W3C Trace Context. Every attempt continues this trace. An invalid value is ignored. */
      traceparent?: string;
      /** Passed on with `traceparent`, as far as its entries fit in 512 bytes. */
      tracestate?: string;
      /** The organisation's slug, for a key that serves all of them. */
      orgSlug?: string;
      /** In place of that, its id, or a slug that is not all digits. */
      orgId?: number | string;
    } = {},
  ): Promise<models.Receipt> {
    return this.call({
      method: "POST",
      path: "/v1/events",
      body,
      headers: { "Idempotency-Key": idempotencyKey, traceparent, tracestate, "X-Org-Slug": orgSlug, "X-Org-Id": orgId },
      options,
    });
  }

  /**
   * Publish a batch of events.
   *
   * All are stored, in the order given, or none is.
   *
   * It needs a key with the scope `events:publish`.
   */
  publishBatch(
    body: models.PublishBatch,
    { idempotencyKey, traceparent, tracestate, orgSlug, orgId, ...options }: CallOptions & {
      /** Within 24 hours, a repeat gets the first reply and does nothing. */
      idempotencyKey?: string;
      /** W3C Trace Context. Every attempt continues this trace. An invalid value is ignored. */
      traceparent?: string;
      /** Passed on with `traceparent`, as far as its entries fit in 512 bytes. */
      tracestate?: string;
      /** The organisation's slug, for a key that serves all of them. */
      orgSlug?: string;
      /** In place of that, its id, or a slug that is not all digits. */
      orgId?: number | string;
    } = {},
  ): Promise<models.Receipts> {
    return this.call({
      method: "POST",
      path: "/v1/events/batch",
      body,
      headers: { "Idempotency-Key": idempotencyKey, traceparent, tracestate, "X-Org-Slug": orgSlug, "X-Org-Id": orgId },
      options,
    });
  }

  /**
   * Publish events to many organisations.
   *
   * Each is judged alone, and order holds within an organisation. After one that is refused, the later ones about the same
   * object are refused too.
   *
   * It needs a key with the scope `events:publish`.
   */
  publishBulk(
    body: models.PublishBulk,
    { idempotencyKey, traceparent, tracestate, orgSlug, orgId, ...options }: CallOptions & {
      /** Within 24 hours, a repeat gets the first reply and does nothing. */
      idempotencyKey?: string;
      /** W3C Trace Context. Every attempt continues this trace. An invalid value is ignored. */
      traceparent?: string;
      /** Passed on with `traceparent`, as far as its entries fit in 512 bytes. */
      tracestate?: string;
      /** The organisation's slug, for a key that serves all of them. */
      orgSlug?: string;
      /** In place of that, its id, or a slug that is not all digits. */
      orgId?: number | string;
    } = {},
  ): Promise<models.BulkResults> {
    return this.call({
      method: "POST",
      path: "/v1/events/bulk",
      body,
      headers: { "Idempotency-Key": idempotencyKey, traceparent, tracestate, "X-Org-Slug": orgSlug, "X-Org-Id": orgId },
      options,
    });
  }

  /**
   * Erase an event, or all about an object.
   *
   * Their deliveries and logged answers go with them, and what was still pending is never sent. With `only_data`,
   * the events and their logs stay. Needs `events:erase`.
   *
   * It needs a key with the scope `events:erase`, which no other scope includes; the operator key can make such a key.
   */
  eraseEvents(
    body: models.Erase,
    { idempotencyKey, orgSlug, orgId, ...options }: CallOptions & {
      /** Within 24 hours, a repeat gets the first reply and does nothing. */
      idempotencyKey?: string;
      /** The organisation's slug, for a key that serves all of them. */
      orgSlug?: string;
      /** In place of that, its id, or a slug that is not all digits. */
      orgId?: number | string;
    } = {},
  ): Promise<models.Erased> {
    return this.call({
      method: "POST",
      path: "/v1/events/erase",
      body,
      headers: { "Idempotency-Key": idempotencyKey, "X-Org-Slug": orgSlug, "X-Org-Id": orgId },
      options,
    });
  }

  /**
   * List organisations.
   *
   * It needs a key with `all_orgs` and the scope `orgs:manage`.
   */
  listOrgs(
    { q, limit, cursor, ...options }: CallOptions & {
      /** Part of a name or slug, in any letter case. */
      q?: string;
      limit?: models.Limit;
      cursor?: models.Cursor;
    } = {},
  ): Promise<models.PageOfOrg> {
    return this.call({
      method: "GET",
      path: "/v1/orgs",
      query: { q, limit, cursor },
      options,
    });
  }

  /** List organisations, item by item over all pages. */
  iterOrgs(
    { q, limit, cursor, ...options }: CallOptions & {
      /** Part of a name or slug, in any letter case. */
      q?: string;
      limit?: models.Limit;
      cursor?: models.Cursor;
    } = {},
  ): AsyncGenerator<models.Org, void> {
    return this.iterate({
      method: "GET",
      path: "/v1/orgs",
      query: { q, limit, cursor },
      options,
    });
  }

  /**
   * Create an organisation.
   *
   * It needs a key with `all_orgs` and the scope `orgs:manage`.
   */
  createOrg(
    body: models.CreateOrg,
    { idempotencyKey, ...options }: CallOptions & {
      /** Within 24 hours, a repeat gets the first reply and does nothing. */
      idempotencyKey?: string;
    } = {},
  ): Promise<models.Org> {
    return this.call({
      method: "POST",
      path: "/v1/orgs",
      body,
      headers: { "Idempotency-Key": idempotencyKey },
      options,
    });
  }

  /**
   * Delete an organisation.
   *
   * Erases all that it holds: keys, webhooks, events and deliveries.
   *
   * It needs a key with `all_orgs` and the scope `orgs:manage`.
   */
  deleteOrg(
    id: string,
    options: CallOptions = {},
  ): Promise<void> {
    return this.call({
      method: "DELETE",
      path: "/v1/orgs/{id}",
      segments: { id },
      options,
    });
  }

  /**
   * Get an organisation.
   *
   * It needs a key with `all_orgs` and the scope `orgs:manage`.
   */
  getOrg(
    id: string,
    options: CallOptions = {},
  ): Promise<models.Org> {
    return this.call({
      method: "GET",
      path: "/v1/orgs/{id}",
      segments: { id },
      options,
    });
  }

  /**
   * Change an organisation.
   *
   * It needs a key with `all_orgs` and the scope `orgs:manage`.
   */
  updateOrg(
    id: string,
    body?: models.UpdateOrg,
    options: CallOptions = {},
  ): Promise<models.Org> {
    return this.call({
      method: "PATCH",
      path: "/v1/orgs/{id}",
      body,
      segments: { id },
      options,
    });
  }

  /**
   * Resend what was missed.
   *
   * Exactly the undelivered events join their lines, so running it twice sends nothing twice. With `X-Org-Id: *` it covers
   * all organisations.
   *
   * It needs a key with the role `admin` and the scope `webhooks:manage`.
   */
  createRecovery(
    body: models.CreateRecovery,
    { idempotencyKey, orgSlug, orgId, ...options }: CallOptions & {
      /** Within 24 hours, a repeat gets the first reply and does nothing. */
      idempotencyKey?: string;
      /** The organisation's slug, for a key that serves all of them. */
      orgSlug?: string;
      /** In place of that, its id, or a slug that is not all digits. */
      orgId?: number | string;
    } = {},
  ): Promise<models.RecoveryPreview | models.Recovery> {
    return this.call({
      method: "POST",
      path: "/v1/recoveries",
      body,
      headers: { "Idempotency-Key": idempotencyKey, "X-Org-Slug": orgSlug, "X-Org-Id": orgId },
      options,
    });
  }

  /**
   * Cancel a recovery.
   *
   * The events that have joined a line stay there.
   *
   * It needs a key with the role `admin` and the scope `webhooks:manage`.
   */
  cancelRecovery(
    id: models.RecoveryId,
    { orgSlug, orgId, ...options }: CallOptions & {
      /** The organisation's slug, for a key that serves all of them. */
      orgSlug?: string;
      /** In place of that, its id, or a slug that is not all digits. */
      orgId?: number | string;
    } = {},
  ): Promise<void> {
    return this.call({
      method: "DELETE",
      path: "/v1/recoveries/{id}",
      segments: { id },
      headers: { "X-Org-Slug": orgSlug, "X-Org-Id": orgId },
      options,
    });
  }

  /**
   * Get a recovery.
   *
   * It needs a key with the scope `webhooks:read`, or the role `admin` and the scope `webhooks:manage`.
   */
  getRecovery(
    id: models.RecoveryId,
    { orgSlug, orgId, ...options }: CallOptions & {
      /** The organisation's slug, for a key that serves all of them. */
      orgSlug?: string;
      /** In place of that, its id, or a slug that is not all digits. */
      orgId?: number | string;
    } = {},
  ): Promise<models.Recovery> {
    return this.call({
      method: "GET",
      path: "/v1/recoveries/{id}",
      segments: { id },
      headers: { "X-Org-Slug": orgSlug, "X-Org-Id": orgId },
      options,
    });
  }

  /**
   * List sources.
   *
   * It needs a key with the role `admin` and the scope `webhooks:manage`.
   */
  listSources(
    { limit, cursor, orgSlug, orgId, ...options }: CallOptions & {
      limit?: models.Limit;
      cursor?: models.Cursor;
      /** The organisation's slug, for a key that serves all of them. */
      orgSlug?: string;
      /** In place of that, its id, or a slug that is not all digits. */
      orgId?: number | string;
    } = {},
  ): Promise<models.PageOfSource> {
    return this.call({
      method: "GET",
      path: "/v1/sources",
      query: { limit, cursor },
      headers: { "X-Org-Slug": orgSlug, "X-Org-Id": orgId },
      options,
    });
  }

  /** List sources, item by item over all pages. */
  iterSources(
    { limit, cursor, orgSlug, orgId, ...options }: CallOptions & {
      limit?: models.Limit;
      cursor?: models.Cursor;
      /** The organisation's slug, for a key that serves all of them. */
      orgSlug?: string;
      /** In place of that, its id, or a slug that is not all digits. */
      orgId?: number | string;
    } = {},
  ): AsyncGenerator<models.Source, void> {
    return this.iterate({
      method: "GET",
      path: "/v1/sources",
      query: { limit, cursor },
      headers: { "X-Org-Slug": orgSlug, "X-Org-Id": orgId },
      options,
    });
  }

  /**
   * Create a source.
   *
   * Give its `url` to the provider. Each request there that verifies becomes an event.
   *
   * It needs a key with the role `admin` and the scope `webhooks:manage`.
   */
  createSource(
    body: models.CreateSource,
    { idempotencyKey, orgSlug, orgId, ...options }: CallOptions & {
      /** Within 24 hours, a repeat gets the first reply and does nothing. */
      idempotencyKey?: string;
      /** The organisation's slug, for a key that serves all of them. */
      orgSlug?: string;
      /** In place of that, its id, or a slug that is not all digits. */
      orgId?: number | string;
    } = {},
  ): Promise<models.Source> {
    return this.call({
      method: "POST",
      path: "/v1/sources",
      body,
      headers: { "Idempotency-Key": idempotencyKey, "X-Org-Slug": orgSlug, "X-Org-Id": orgId },
      options,
    });
  }

  /**
   * Delete a source.
   *
   * Its URL stops working, and its events stay.
   *
   * It needs a key with the role `admin` and the scope `webhooks:manage`.
   */
  deleteSource(
    id: models.SourceId,
    { orgSlug, orgId, ...options }: CallOptions & {
      /** The organisation's slug, for a key that serves all of them. */
      orgSlug?: string;
      /** In place of that, its id, or a slug that is not all digits. */
      orgId?: number | string;
    } = {},
  ): Promise<void> {
    return this.call({
      method: "DELETE",
      path: "/v1/sources/{id}",
      segments: { id },
      headers: { "X-Org-Slug": orgSlug, "X-Org-Id": orgId },
      options,
    });
  }

  /**
   * Get a source.
   *
   * It needs a key with the role `admin` and the scope `webhooks:manage`.
   */
  getSource(
    id: models.SourceId,
    { orgSlug, orgId, ...options }: CallOptions & {
      /** The organisation's slug, for a key that serves all of them. */
      orgSlug?: string;
      /** In place of that, its id, or a slug that is not all digits. */
      orgId?: number | string;
    } = {},
  ): Promise<models.Source> {
    return this.call({
      method: "GET",
      path: "/v1/sources/{id}",
      segments: { id },
      headers: { "X-Org-Slug": orgSlug, "X-Org-Id": orgId },
      options,
    });
  }

  /**
   * Change a source.
   *
   * It needs a key with the role `admin` and the scope `webhooks:manage`.
   */
  updateSource(
    id: models.SourceId,
    body?: models.UpdateSource,
    { orgSlug, orgId, ...options }: CallOptions & {
      /** The organisation's slug, for a key that serves all of them. */
      orgSlug?: string;
      /** In place of that, its id, or a slug that is not all digits. */
      orgId?: number | string;
    } = {},
  ): Promise<models.Source> {
    return this.call({
      method: "PATCH",
      path: "/v1/sources/{id}",
      body,
      segments: { id },
      headers: { "X-Org-Slug": orgSlug, "X-Org-Id": orgId },
      options,
    });
  }

  /**
   * Try a transformation.
   *
   * Runs a script on an event. Nothing is stored or sent.
   *
   * It needs a key with the role `admin` and the scope `webhooks:manage`.
   */
  tryTransformation(
    body: models.TryTransformation,
    { idempotencyKey, orgSlug, orgId, ...options }: CallOptions & {
      /** Within 24 hours, a repeat gets the first reply and does nothing. */
      idempotencyKey?: string;
      /** The organisation's slug, for a key that serves all of them. */
      orgSlug?: string;
      /** In place of that, its id, or a slug that is not all digits. */
      orgId?: number | string;
    } = {},
  ): Promise<models.TransformationTrial> {
    return this.call({
      method: "POST",
      path: "/v1/transformations/try",
      body,
      headers: { "Idempotency-Key": idempotencyKey, "X-Org-Slug": orgSlug, "X-Org-Id": orgId },
      options,
    });
  }

  /**
   * List events.
   *
   * Oldest first. `next_cursor` is always set: keep it and ask again with the same filters, and no event is missed.
   *
   * It needs a key with the scope `events:read` or `webhooks:read`, or the role `admin` and the scope `webhooks:manage`.
   */
  listEvents(
    { type, webhookId, objectId, objectType, idempotencyKey, createdSince, createdBefore, limit, cursor, wait, orgSlug, orgId, ...options }: CallOptions & {
      /** Patterns, repeated or separated by commas. Without any, every event is listed, Hookstep's own too. */
      type?: string[];
      /**
       * Only the events that this webhook's patterns, channels and filter pass, and without `data` if it is thin. A page may then
       * be short or empty though `has_more` is true.
       */
      webhookId?: models.WebhookRef;
      /** Only events about an object with this id. With it, `X-Org-Id: *` searches every organisation. */
      objectId?: string;
      /** Only events about objects of this type. A page may then be short or empty though `has_more` is true. */
      objectType?: string;
      /** Only the event that was published with this member. */
      idempotencyKey?: string;
      /** Includes its instant. A date alone is midnight UTC. */
      createdSince?: models.Timestamp;
      /** Excludes its instant. */
      createdBefore?: models.Timestamp;
      limit?: models.Limit;
      cursor?: models.Cursor;
      /** Seconds to hold an empty reply back, until a matching event arrives. */
      wait?: number;
      /** The organisation's slug, for a key that serves all of them. */
      orgSlug?: string;
      /** In place of that, its id, or a slug that is not all digits. */
      orgId?: number | string;
    } = {},
  ): Promise<models.FeedPage> {
    return this.call({
      method: "GET",
      path: "/v1/webhook-events",
      query: { type, webhook_id: webhookId, object_id: objectId, object_type: objectType, idempotency_key: idempotencyKey, created_since: createdSince, created_before: createdBefore, limit, cursor, wait },
      headers: { "X-Org-Slug": orgSlug, "X-Org-Id": orgId },
      options,
    });
  }

  /** List events, item by item over all pages. */
  iterEvents(
    { type, webhookId, objectId, objectType, idempotencyKey, createdSince, createdBefore, limit, cursor, orgSlug, orgId, ...options }: CallOptions & {
      /** Patterns, repeated or separated by commas. Without any, every event is listed, Hookstep's own too. */
      type?: string[];
      /**
       * Only the events that this webhook's patterns, channels and filter pass, and without `data` if it is thin. A page may then
       * be short or empty though `has_more` is true.
       */
      webhookId?: models.WebhookRef;
      /** Only events about an object with this id. With it, `X-Org-Id: *` searches every organisation. */
      objectId?: string;
      /** Only events about objects of this type. A page may then be short or empty though `has_more` is true. */
      objectType?: string;
      /** Only the event that was published with this member. */
      idempotencyKey?: string;
      /** Includes its instant. A date alone is midnight UTC. */
      createdSince?: models.Timestamp;
      /** Excludes its instant. */
      createdBefore?: models.Timestamp;
      limit?: models.Limit;
      cursor?: models.Cursor;
      /** The organisation's slug, for a key that serves all of them. */
      orgSlug?: string;
      /** In place of that, its id, or a slug that is not all digits. */
      orgId?: number | string;
    } = {},
  ): AsyncGenerator<models.Event, void> {
    return this.iterate({
      method: "GET",
      path: "/v1/webhook-events",
      query: { type, webhook_id: webhookId, object_id: objectId, object_type: objectType, idempotency_key: idempotencyKey, created_since: createdSince, created_before: createdBefore, limit, cursor },
      headers: { "X-Org-Slug": orgSlug, "X-Org-Id": orgId },
      options,
    });
  }

  /**
   * Follow the feed, page by page and without end.
   *
   * Handle a page's `data`, then store its `next_cursor` to start from next time.
   */
  followEvents(
    { type, webhookId, objectId, objectType, idempotencyKey, createdSince, createdBefore, limit, cursor, orgSlug, orgId, ...options }: CallOptions & {
      /** Patterns, repeated or separated by commas. Without any, every event is listed, Hookstep's own too. */
      type?: string[];
      /**
       * Only the events that this webhook's patterns, channels and filter pass, and without `data` if it is thin. A page may then
       * be short or empty though `has_more` is true.
       */
      webhookId?: models.WebhookRef;
      /** Only events about an object with this id. With it, `X-Org-Id: *` searches every organisation. */
      objectId?: string;
      /** Only events about objects of this type. A page may then be short or empty though `has_more` is true. */
      objectType?: string;
      /** Only the event that was published with this member. */
      idempotencyKey?: string;
      /** Includes its instant. A date alone is midnight UTC. */
      createdSince?: models.Timestamp;
      /** Excludes its instant. */
      createdBefore?: models.Timestamp;
      limit?: models.Limit;
      cursor?: models.Cursor;
      /** The organisation's slug, for a key that serves all of them. */
      orgSlug?: string;
      /** In place of that, its id, or a slug that is not all digits. */
      orgId?: number | string;
    } = {},
  ): AsyncGenerator<models.FeedPage, void> {
    return this.follow({
      method: "GET",
      path: "/v1/webhook-events",
      query: { type, webhook_id: webhookId, object_id: objectId, object_type: objectType, idempotency_key: idempotencyKey, created_since: createdSince, created_before: createdBefore, limit, cursor },
      headers: { "X-Org-Slug": orgSlug, "X-Org-Id": orgId },
      options,
    });
  }

  /**
   * Get an event.
   *
   * It needs a key with the scope `events:read` or `webhooks:read`, or the role `admin` and the scope `webhooks:manage`.
   */
  getEvent(
    eventId: models.EventId,
    { orgSlug, orgId, ...options }: CallOptions & {
      /** The organisation's slug, for a key that serves all of them. */
      orgSlug?: string;
      /** In place of that, its id, or a slug that is not all digits. */
      orgId?: number | string;
    } = {},
  ): Promise<models.Event> {
    return this.call({
      method: "GET",
      path: "/v1/webhook-events/{event_id}",
      segments: { event_id: eventId },
      headers: { "X-Org-Slug": orgSlug, "X-Org-Id": orgId },
      options,
    });
  }

  /**
   * Explain an event.
   *
   * What became of it at each webhook that the organisation has, or has had since the event.
   *
   * It needs a key with the scope `webhooks:read`, or the role `admin` and the scope `webhooks:manage`.
   */
  listOutcomes(
    eventId: models.EventId,
    { limit, cursor, orgSlug, orgId, ...options }: CallOptions & {
      limit?: models.Limit;
      cursor?: models.Cursor;
      /** The organisation's slug, for a key that serves all of them. */
      orgSlug?: string;
      /** In place of that, its id, or a slug that is not all digits. */
      orgId?: number | string;
    } = {},
  ): Promise<models.PageOfOutcome> {
    return this.call({
      method: "GET",
      path: "/v1/webhook-events/{event_id}/outcomes",
      segments: { event_id: eventId },
      query: { limit, cursor },
      headers: { "X-Org-Slug": orgSlug, "X-Org-Id": orgId },
      options,
    });
  }

  /** Explain an event, item by item over all pages. */
  iterOutcomes(
    eventId: models.EventId,
    { limit, cursor, orgSlug, orgId, ...options }: CallOptions & {
      limit?: models.Limit;
      cursor?: models.Cursor;
      /** The organisation's slug, for a key that serves all of them. */
      orgSlug?: string;
      /** In place of that, its id, or a slug that is not all digits. */
      orgId?: number | string;
    } = {},
  ): AsyncGenerator<models.Outcome, void> {
    return this.iterate({
      method: "GET",
      path: "/v1/webhook-events/{event_id}/outcomes",
      segments: { event_id: eventId },
      query: { limit, cursor },
      headers: { "X-Org-Slug": orgSlug, "X-Org-Id": orgId },
      options,
    });
  }

  /**
   * List webhooks.
   *
   * With `X-Org-Id: *`, those of all organisations.
   *
   * It needs a key with the scope `webhooks:read`, or the role `admin` and the scope `webhooks:manage`.
   */
  listWebhooks(
    { status, limit, cursor, orgSlug, orgId, ...options }: CallOptions & {
      status?: models.WebhookStatus;
      limit?: models.Limit;
      cursor?: models.Cursor;
      /** The organisation's slug, for a key that serves all of them. */
      orgSlug?: string;
      /** In place of that, its id, or a slug that is not all digits. */
      orgId?: number | string;
    } = {},
  ): Promise<models.PageOfWebhook> {
    return this.call({
      method: "GET",
      path: "/v1/webhooks",
      query: { status, limit, cursor },
      headers: { "X-Org-Slug": orgSlug, "X-Org-Id": orgId },
      options,
    });
  }

  /** List webhooks, item by item over all pages. */
  iterWebhooks(
    { status, limit, cursor, orgSlug, orgId, ...options }: CallOptions & {
      status?: models.WebhookStatus;
      limit?: models.Limit;
      cursor?: models.Cursor;
      /** The organisation's slug, for a key that serves all of them. */
      orgSlug?: string;
      /** In place of that, its id, or a slug that is not all digits. */
      orgId?: number | string;
    } = {},
  ): AsyncGenerator<models.Webhook, void> {
    return this.iterate({
      method: "GET",
      path: "/v1/webhooks",
      query: { status, limit, cursor },
      headers: { "X-Org-Slug": orgSlug, "X-Org-Id": orgId },
      options,
    });
  }

  /**
   * Register a webhook.
   *
   * It gets the events that are published from now on.
   *
   * It needs a key with the role `admin` and the scope `webhooks:manage`.
   */
  createWebhook(
    body: models.CreateWebhook,
    { idempotencyKey, orgSlug, orgId, ...options }: CallOptions & {
      /** Within 24 hours, a repeat gets the first reply and does nothing. */
      idempotencyKey?: string;
      /** The organisation's slug, for a key that serves all of them. */
      orgSlug?: string;
      /** In place of that, its id, or a slug that is not all digits. */
      orgId?: number | string;
    } = {},
  ): Promise<models.WebhookWithSecret> {
    return this.call({
      method: "POST",
      path: "/v1/webhooks",
      body,
      headers: { "Idempotency-Key": idempotencyKey, "X-Org-Slug": orgSlug, "X-Org-Id": orgId },
      options,
    });
  }

  /**
   * Delete a webhook.
   *
   * It needs a key with the role `admin` and the scope `webhooks:manage`.
   */
  deleteWebhook(
    id: models.WebhookRef,
    { orgSlug, orgId, ...options }: CallOptions & {
      /** The organisation's slug, for a key that serves all of them. */
      orgSlug?: string;
      /** In place of that, its id, or a slug that is not all digits. */
      orgId?: number | string;
    } = {},
  ): Promise<void> {
    return this.call({
      method: "DELETE",
      path: "/v1/webhooks/{id}",
      segments: { id },
      headers: { "X-Org-Slug": orgSlug, "X-Org-Id": orgId },
      options,
    });
  }

  /**
   * Get a webhook.
   *
   * It needs a key with the scope `webhooks:read`, or the role `admin` and the scope `webhooks:manage`.
   */
  getWebhook(
    id: models.WebhookRef,
    { orgSlug, orgId, ...options }: CallOptions & {
      /** The organisation's slug, for a key that serves all of them. */
      orgSlug?: string;
      /** In place of that, its id, or a slug that is not all digits. */
      orgId?: number | string;
    } = {},
  ): Promise<models.Webhook> {
    return this.call({
      method: "GET",
      path: "/v1/webhooks/{id}",
      segments: { id },
      headers: { "X-Org-Slug": orgSlug, "X-Org-Id": orgId },
      options,
    });
  }

  /**
   * Change a webhook.
   *
   * A change of `events`, `channels` or `filter` applies to later events, and any other change to every later attempt.
   *
   * It needs a key with the role `admin` and the scope `webhooks:manage`.
   */
  updateWebhook(
    id: models.WebhookRef,
    body?: models.UpdateWebhook,
    { orgSlug, orgId, ...options }: CallOptions & {
      /** The organisation's slug, for a key that serves all of them. */
      orgSlug?: string;
      /** In place of that, its id, or a slug that is not all digits. */
      orgId?: number | string;
    } = {},
  ): Promise<models.Webhook> {
    return this.call({
      method: "PATCH",
      path: "/v1/webhooks/{id}",
      body,
      segments: { id },
      headers: { "X-Org-Slug": orgSlug, "X-Org-Id": orgId },
      options,
    });
  }

  /**
   * List a webhook's deliveries.
   *
   * Newest first.
   *
   * It needs a key with the scope `webhooks:read`, or the role `admin` and the scope `webhooks:manage`.
   */
  listDeliveries(
    id: models.WebhookRef,
    { status, eventId, createdSince, createdBefore, limit, cursor, orgSlug, orgId, ...options }: CallOptions & {
      status?: models.DeliveryStatus;
      eventId?: models.EventId;
      /** By when they were queued. Includes its instant. */
      createdSince?: models.Timestamp;
      /** Excludes its instant. */
      createdBefore?: models.Timestamp;
      limit?: models.Limit;
      cursor?: models.Cursor;
      /** The organisation's slug, for a key that serves all of them. */
      orgSlug?: string;
      /** In place of that, its id, or a slug that is not all digits. */
      orgId?: number | string;
    } = {},
  ): Promise<models.PageOfDelivery> {
    return this.call({
      method: "GET",
      path: "/v1/webhooks/{id}/deliveries",
      segments: { id },
      query: { status, event_id: eventId, created_since: createdSince, created_before: createdBefore, limit, cursor },
      headers: { "X-Org-Slug": orgSlug, "X-Org-Id": orgId },
      options,
    });
  }

  /** List a webhook's deliveries, item by item over all pages. */
  iterDeliveries(
    id: models.WebhookRef,
    { status, eventId, createdSince, createdBefore, limit, cursor, orgSlug, orgId, ...options }: CallOptions & {
      status?: models.DeliveryStatus;
      eventId?: models.EventId;
      /** By when they were queued. Includes its instant. */
      createdSince?: models.Timestamp;
      /** Excludes its instant. */
      createdBefore?: models.Timestamp;
      limit?: models.Limit;
      cursor?: models.Cursor;
      /** The organisation's slug, for a key that serves all of them. */
      orgSlug?: string;
      /** In place of that, its id, or a slug that is not all digits. */
      orgId?: number | string;
    } = {},
  ): AsyncGenerator<models.Delivery, void> {
    return this.iterate({
      method: "GET",
      path: "/v1/webhooks/{id}/deliveries",
      segments: { id },
      query: { status, event_id: eventId, created_since: createdSince, created_before: createdBefore, limit, cursor },
      headers: { "X-Org-Slug": orgSlug, "X-Org-Id": orgId },
      options,
    });
  }

  /**
   * Get a delivery.
   *
   * It needs a key with the scope `webhooks:read`, or the role `admin` and the scope `webhooks:manage`.
   */
  getDelivery(
    id: models.WebhookRef,
    deliveryId: models.DeliveryId,
    { orgSlug, orgId, ...options }: CallOptions & {
      /** The organisation's slug, for a key that serves all of them. */
      orgSlug?: string;
      /** In place of that, its id, or a slug that is not all digits. */
      orgId?: number | string;
    } = {},
  ): Promise<models.Delivery> {
    return this.call({
      method: "GET",
      path: "/v1/webhooks/{id}/deliveries/{delivery_id}",
      segments: { id, delivery_id: deliveryId },
      headers: { "X-Org-Slug": orgSlug, "X-Org-Id": orgId },
      options,
    });
  }

  /**
   * Redeliver.
   *
   * One extra attempt of a finished delivery or of a pending one that waits for no other, ahead of whatever is waiting.
   *
   * It needs a key with the role `admin` and the scope `webhooks:manage`.
   */
  redeliver(
    id: models.WebhookRef,
    deliveryId: models.DeliveryId,
    { idempotencyKey, orgSlug, orgId, ...options }: CallOptions & {
      /** Within 24 hours, a repeat gets the first reply and does nothing. */
      idempotencyKey?: string;
      /** The organisation's slug, for a key that serves all of them. */
      orgSlug?: string;
      /** In place of that, its id, or a slug that is not all digits. */
      orgId?: number | string;
    } = {},
  ): Promise<models.Delivery> {
    return this.call({
      method: "POST",
      path: "/v1/webhooks/{id}/deliveries/{delivery_id}/redeliver",
      segments: { id, delivery_id: deliveryId },
      headers: { "Idempotency-Key": idempotencyKey, "X-Org-Slug": orgSlug, "X-Org-Id": orgId },
      options,
    });
  }

  /**
   * Skip a pending delivery.
   *
   * It needs a key with the role `admin` and the scope `webhooks:manage`.
   */
  skipDelivery(
    id: models.WebhookRef,
    deliveryId: models.DeliveryId,
    { idempotencyKey, orgSlug, orgId, ...options }: CallOptions & {
      /** Within 24 hours, a repeat gets the first reply and does nothing. */
      idempotencyKey?: string;
      /** The organisation's slug, for a key that serves all of them. */
      orgSlug?: string;
      /** In place of that, its id, or a slug that is not all digits. */
      orgId?: number | string;
    } = {},
  ): Promise<models.Delivery> {
    return this.call({
      method: "POST",
      path: "/v1/webhooks/{id}/deliveries/{delivery_id}/skip",
      segments: { id, delivery_id: deliveryId },
      headers: { "Idempotency-Key": idempotencyKey, "X-Org-Slug": orgSlug, "X-Org-Id": orgId },
      options,
    });
  }

  /**
   * Disable a webhook.
   *
   * Until it is resumed, it collects nothing and counts nothing as undelivered. What is pending stays in its line.
   *
   * It needs a key with the role `admin` and the scope `webhooks:manage`.
   */
  disableWebhook(
    id: models.WebhookRef,
    { idempotencyKey, orgSlug, orgId, ...options }: CallOptions & {
      /** Within 24 hours, a repeat gets the first reply and does nothing. */
      idempotencyKey?: string;
      /** The organisation's slug, for a key that serves all of them. */
      orgSlug?: string;
      /** In place of that, its id, or a slug that is not all digits. */
      orgId?: number | string;
    } = {},
  ): Promise<models.Webhook> {
    return this.call({
      method: "POST",
      path: "/v1/webhooks/{id}/disable",
      segments: { id },
      headers: { "Idempotency-Key": idempotencyKey, "X-Org-Slug": orgSlug, "X-Org-Id": orgId },
      options,
    });
  }

  /**
   * Pause a webhook.
   *
   * It keeps collecting deliveries.
   *
   * It needs a key with the role `admin` and the scope `webhooks:manage`.
   */
  pauseWebhook(
    id: models.WebhookRef,
    { idempotencyKey, orgSlug, orgId, ...options }: CallOptions & {
      /** Within 24 hours, a repeat gets the first reply and does nothing. */
      idempotencyKey?: string;
      /** The organisation's slug, for a key that serves all of them. */
      orgSlug?: string;
      /** In place of that, its id, or a slug that is not all digits. */
      orgId?: number | string;
    } = {},
  ): Promise<models.Webhook> {
    return this.call({
      method: "POST",
      path: "/v1/webhooks/{id}/pause",
      segments: { id },
      headers: { "Idempotency-Key": idempotencyKey, "X-Org-Slug": orgSlug, "X-Org-Id": orgId },
      options,
    });
  }

  /**
   * Cancel a replay.
   *
   * The events that have joined the line stay there.
   *
   * It needs a key with the role `admin` and the scope `webhooks:manage`.
   */
  cancelReplay(
    id: models.WebhookRef,
    { orgSlug, orgId, ...options }: CallOptions & {
      /** The organisation's slug, for a key that serves all of them. */
      orgSlug?: string;
      /** In place of that, its id, or a slug that is not all digits. */
      orgId?: number | string;
    } = {},
  ): Promise<void> {
    return this.call({
      method: "DELETE",
      path: "/v1/webhooks/{id}/replay",
      segments: { id },
      headers: { "X-Org-Slug": orgSlug, "X-Org-Id": orgId },
      options,
    });
  }

  /**
   * Replay a range of the feed.
   *
   * The matching events join the end of the line in order, with the ids and sequences that they had.
   *
   * It needs a key with the role `admin` and the scope `webhooks:manage`.
   */
  replayEvents(
    id: models.WebhookRef,
    body: models.ReplayRange,
    { idempotencyKey, orgSlug, orgId, ...options }: CallOptions & {
      /** Within 24 hours, a repeat gets the first reply and does nothing. */
      idempotencyKey?: string;
      /** The organisation's slug, for a key that serves all of them. */
      orgSlug?: string;
      /** In place of that, its id, or a slug that is not all digits. */
      orgId?: number | string;
    } = {},
  ): Promise<models.ReplayPreview | models.Webhook> {
    return this.call({
      method: "POST",
      path: "/v1/webhooks/{id}/replay",
      body,
      segments: { id },
      headers: { "Idempotency-Key": idempotencyKey, "X-Org-Slug": orgSlug, "X-Org-Id": orgId },
      options,
    });
  }

  /**
   * Resume a webhook.
   *
   * Sends the head of its line at once, and enables it if it was disabled. `undelivered` then says how many events it has missed,
   * and a recovery sends those.
   *
   * It needs a key with the role `admin` and the scope `webhooks:manage`.
   */
  resumeWebhook(
    id: models.WebhookRef,
    body?: models.Resume,
    { idempotencyKey, orgSlug, orgId, ...options }: CallOptions & {
      /** Within 24 hours, a repeat gets the first reply and does nothing. */
      idempotencyKey?: string;
      /** The organisation's slug, for a key that serves all of them. */
      orgSlug?: string;
      /** In place of that, its id, or a slug that is not all digits. */
      orgId?: number | string;
    } = {},
  ): Promise<models.Webhook> {
    return this.call({
      method: "POST",
      path: "/v1/webhooks/{id}/resume",
      body,
      segments: { id },
      headers: { "Idempotency-Key": idempotencyKey, "X-Org-Slug": orgSlug, "X-Org-Id": orgId },
      options,
    });
  }

  /**
   * Revoke a webhook's previous secrets.
   *
   * It needs a key with the role `admin` and the scope `webhooks:manage`.
   */
  revokePreviousSecret(
    id: models.WebhookRef,
    { idempotencyKey, orgSlug, orgId, ...options }: CallOptions & {
      /** Within 24 hours, a repeat gets the first reply and does nothing. */
      idempotencyKey?: string;
      /** The organisation's slug, for a key that serves all of them. */
      orgSlug?: string;
      /** In place of that, its id, or a slug that is not all digits. */
      orgId?: number | string;
    } = {},
  ): Promise<models.Webhook> {
    return this.call({
      method: "POST",
      path: "/v1/webhooks/{id}/revoke-previous-secret",
      segments: { id },
      headers: { "Idempotency-Key": idempotencyKey, "X-Org-Slug": orgSlug, "X-Org-Id": orgId },
      options,
    });
  }

  /**
   * Rotate a webhook's secret.
   *
   * During the overlap, every attempt is signed with the previous secret too.
   *
   * It needs a key with the role `admin` and the scope `webhooks:manage`.
   */
  rotateSecret(
    id: models.WebhookRef,
    body?: models.RotateSecret,
    { idempotencyKey, orgSlug, orgId, ...options }: CallOptions & {
      /** Within 24 hours, a repeat gets the first reply and does nothing. */
      idempotencyKey?: string;
      /** The organisation's slug, for a key that serves all of them. */
      orgSlug?: string;
      /** In place of that, its id, or a slug that is not all digits. */
      orgId?: number | string;
    } = {},
  ): Promise<models.WebhookWithSecret> {
    return this.call({
      method: "POST",
      path: "/v1/webhooks/{id}/rotate-secret",
      body,
      segments: { id },
      headers: { "Idempotency-Key": idempotencyKey, "X-Org-Slug": orgSlug, "X-Org-Id": orgId },
      options,
    });
  }

  /**
   * Skip every pending delivery up to a position.
   *
   * It needs a key with the role `admin` and the scope `webhooks:manage`.
   */
  skipDeliveries(
    id: models.WebhookRef,
    body: models.SkipThrough,
    { idempotencyKey, orgSlug, orgId, ...options }: CallOptions & {
      /** Within 24 hours, a repeat gets the first reply and does nothing. */
      idempotencyKey?: string;
      /** The organisation's slug, for a key that serves all of them. */
      orgSlug?: string;
      /** In place of that, its id, or a slug that is not all digits. */
      orgId?: number | string;
    } = {},
  ): Promise<models.Skipped> {
    return this.call({
      method: "POST",
      path: "/v1/webhooks/{id}/skip",
      body,
      segments: { id },
      headers: { "Idempotency-Key": idempotencyKey, "X-Org-Slug": orgSlug, "X-Org-Id": orgId },
      options,
    });
  }

  /**
   * Send a test event.
   *
   * It goes out at once, whatever the webhook's status, and changes nothing.
   *
   * It needs a key with the role `admin` and the scope `webhooks:manage`.
   */
  testWebhook(
    id: models.WebhookRef,
    body?: models.Test,
    { idempotencyKey, orgSlug, orgId, ...options }: CallOptions & {
      /** Within 24 hours, a repeat gets the first reply and does nothing. */
      idempotencyKey?: string;
      /** The organisation's slug, for a key that serves all of them. */
      orgSlug?: string;
      /** In place of that, its id, or a slug that is not all digits. */
      orgId?: number | string;
    } = {},
  ): Promise<models.TestResult> {
    return this.call({
      method: "POST",
      path: "/v1/webhooks/{id}/test",
      body,
      segments: { id },
      headers: { "Idempotency-Key": idempotencyKey, "X-Org-Slug": orgSlug, "X-Org-Id": orgId },
      options,
    });
  }
}
