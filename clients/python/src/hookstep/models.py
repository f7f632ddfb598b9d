# Written by scripts/generate-clients from the OpenAPI document. Do not edit.
# ruff: noqa: E501
"""The bodies of the API's requests and replies."""

from typing import Any, Literal, NotRequired, TypeAlias, TypedDict

ApiKeyId: TypeAlias = str
"""An API key's id, which is not the key itself: `key_` and 32 hex digits."""


class AuditTarget(TypedDict):
    id: NotRequired[str | None]
    """`null` for a link, a sign-in and an erased object."""
    type: str


class CatalogDocument(TypedDict):
    components: dict[str, Any]
    info: dict[str, str]
    openapi: str
    paths: dict[str, Any]
    webhooks: dict[str, Any]
    """By event type."""


class CatalogNotes(TypedDict):
    """What is shown with a type, and changes nothing about its events."""

    archived: NotRequired[bool]
    deprecated: NotRequired[bool]
    feature_flags: NotRequired[list[str]]
    group: NotRequired[str | None]
    schema_versions: NotRequired[dict[str, Any]]
    """JSON Schemas by version, which are not enforced."""


Channels: TypeAlias = list[str]
"""Up to 10 names. A webhook that has any gets only the events that share one."""


ClientAuth: TypeAlias = Literal["basic", "body"]
"""How the id and the secret reach the token server: in `Authorization`, or in the form."""


class ClientTls(TypedDict):
    """Each is PEM of up to 32 KiB, and is never shown again."""

    ca: NotRequired[str | None]
    """Trusted for this webhook alone, beside the usual authorities."""
    client_certificate: NotRequired[str | None]
    """For mutual TLS, followed by any intermediates."""
    client_key: NotRequired[str | None]
    """Its key, with no passphrase."""


Cursor: TypeAlias = str
"""An opaque place in a list."""


DeliveryId: TypeAlias = int
"""A delivery's number, the same on every attempt."""


DeliveryStatus: TypeAlias = Literal["pending", "succeeded", "exhausted", "skipped", "expired"]


class Erased(TypedDict):
    erased: int
    """How many events there were."""


ErrorCode: TypeAlias = Literal[
    "dns",
    "address_refused",
    "connect",
    "tls",
    "timeout",
    "connection_closed",
    "invalid_request",
    "auth",
    "transformation",
]


EventId: TypeAlias = str
"""An event's id: `evt_` and 32 hex digits."""


class EventObject(TypedDict):
    """The thing that an event is about."""

    id: str | int
    """An integer is accepted too, and becomes text."""
    type: str


EventType: TypeAlias = str
"""What happened, such as `card.updated`: letters, digits and `_ . - : /`."""


Filter: TypeAlias = dict[str, Any]
"""JSON Pointers into the event, each with the values that pass: a list, or one alone. All must match."""


Headers: TypeAlias = dict[str, str]
"""Up to 20 fixed headers, such as the receiver's own `Authorization`. The values are never shown again."""


Limit: TypeAlias = int
"""How many items a page holds at most."""


MaxEvents: TypeAlias = int
"""Events in one request at most."""


MaxInFlight: TypeAlias = int
"""Requests in flight at most. A new webhook has 1 in `strict` order, and otherwise 16."""


MaxWaitMs: TypeAlias = int
"""How long after its oldest event a batch may still wait to fill. The default is 0."""


Metadata: TypeAlias = dict[str, str]
"""Strings by name, of up to 4 KiB in all. Hookstep keeps them and shows them, and sends them to no receiver."""


class OAuth2Summary(TypedDict):
    """What is shown of `oauth2`."""

    audience: NotRequired[str | None]
    client_auth: ClientAuth
    scope: NotRequired[str | None]
    token_url: str


OAuth2Value: TypeAlias = str
"""Text without the space around it, as it was meant when it was pasted."""


Ordering: TypeAlias = Literal["strict", "object", "none"]
"""A delivery waits for all earlier ones (`strict`), for those about its `object`, or for `none`."""


OrgId: TypeAlias = int
"""An organisation's number."""


Patterns: TypeAlias = list[str]
"""
Patterns of event types: an exact type, `card.*` for every type that starts with `card.`, or `*`. A `*` may also
follow `/` or `:`.
"""


Payload: TypeAlias = Literal["full", "thin", "data", "cloudevents"]
"""
The body that a webhook is sent. `full` is the event with its `data`, and `thin` without. `data` is that member alone,
and `cloudevents` is CloudEvents 1.0 in structured mode.
"""


class Problem(TypedDict):
    code: str
    """Stable, for programs to test."""
    detail: str
    """Names the field and the cause."""
    status: int
    title: str


Provider: TypeAlias = Literal[
    "hookstep", "standard", "stripe", "github", "shopify", "slack", "hmac"
]
"""Who sends. `standard` is Standard Webhooks, which includes Svix, and `hmac` is anyone else."""


class PublishEvent(TypedDict):
    api_version: NotRequired[str | None]
    """By default the server's `--api-version`."""
    channels: NotRequired[Channels | None]
    data: NotRequired[Any]
    """Any JSON value, delivered byte for byte. By default `{}`."""
    idempotency_key: NotRequired[str | None]
    """
    For as long as the first event with this key is kept, a repeat answers with it, and an event with another
    `type`, `object`, `data` or `channels` gets 422 `idempotency_mismatch`.
    """
    object: NotRequired[EventObject | None]
    type: EventType


PublishRateLimit: TypeAlias = float
"""Events a second through each server, with a burst of ten seconds' worth."""


class PutEventType(TypedDict):
    description: NotRequired[str | None]
    example: NotRequired[Any]
    """An example of `data`, which a test event can carry."""
    hidden: NotRequired[bool | None]
    """Only keys for all organisations then see it."""
    notes: NotRequired[CatalogNotes | None]
    schema: NotRequired[Any]
    """A JSON Schema that the `data` of each event of this type must satisfy. It can refer to no URL or file."""


RateLimit: TypeAlias = float
"""Attempts a second at most. Waiting for it is no failure."""


RecoveryId: TypeAlias = str
"""A recovery's id: `rec_` and 32 hex digits."""


RecoveryStatus: TypeAlias = Literal["running", "done", "cancelled"]
"""It is `done` once all its events have joined their lines."""


class ReplayPreview(TypedDict):
    events: int
    """How many the replay would send."""


class Resume(TypedDict):
    redeliver_exhausted: NotRequired[bool | None]
    """
    Without it, the deliveries that were exhausted since the last success go first, for one more attempt each. True
    sends every exhausted delivery first, each with a fresh schedule, and false sends none.
    """


RetrySchedule: TypeAlias = list[str]
"""The waits between a delivery's attempts, in place of the server's: up to 20, each from `100ms` to `7d`."""


Role: TypeAlias = Literal["member", "admin"]


SchemeName: TypeAlias = Literal["standard", "timestamped", "hex", "base64", "slack"]


Scope: TypeAlias = Literal[
    "events:publish",
    "events:read",
    "events:erase",
    "webhooks:read",
    "webhooks:manage",
    "keys:manage",
    "orgs:manage",
    "metrics:read",
    "audit:read",
]


SecretType: TypeAlias = Literal["hmac", "ed25519"]
"""The kind of secret to generate. With `ed25519` the receiver holds only a public key, and the scheme must be `standard`."""


class SigningScheme(TypedDict):
    header: NotRequired[str | None]
    """For `standard` a prefix, by default `webhook`. `slack` takes none, and the others need a header's name."""
    scheme: SchemeName


class SkipThrough(TypedDict):
    through_sequence: int
    """The `position` of the last delivery to skip."""


class Skipped(TypedDict):
    skipped: int
    """How many deliveries there were."""


Slug: TypeAlias = str
"""Your own name for an organisation: any visible ASCII characters, but not `*`, `.` or `..`."""


SourceId: TypeAlias = str
"""A source's id: `src_` and 32 hex digits."""


SourceName: TypeAlias = str
"""The first part of the types of its events: letters, digits, `_` and `-`."""


StatusReason: TypeAlias = Literal["manual", "failures", "gone", "damaged"]


class Test(TypedDict):
    type: NotRequired[EventType | None]


class TestResult(TypedDict):
    """What the receiver did with a test event."""

    duration_ms: int
    error: NotRequired[str | None]
    error_code: NotRequired[ErrorCode | None]
    event_id: EventId
    note: NotRequired[str | None]
    """What the status and body of a refusal leave unsaid, such as where a redirect leads."""
    response_body: NotRequired[str | None]
    status_code: NotRequired[int | None]
    success: bool


Theme: TypeAlias = Literal["light", "dark"]


TimeoutSeconds: TypeAlias = int
"""How long the receiver has to answer, in place of the server's `--delivery-timeout`."""


Timestamp: TypeAlias = str
"""An RFC 3339 time. Replies use UTC with six fractional digits."""


class TlsSummary(TypedDict):
    """What is shown of `tls`."""

    has_ca: bool
    has_client_certificate: bool


Transformation: TypeAlias = str
"""JavaScript of up to 64 KiB. Its `transform(event)` gets the `full` body, and returns `{ body, headers }`, or `null` to skip."""


class TransformationTrial(TypedDict):
    """It has `body` and `headers`, or `skipped`, or `error`."""

    body: NotRequired[str]
    error: NotRequired[str]
    headers: NotRequired[dict[str, str]]
    """Those that the script set."""
    line: NotRequired[int]
    """Of the error, if it has one."""
    skipped: NotRequired[bool]


class TryTransformation(TypedDict):
    event: PublishEvent
    transformation: Transformation


Uid: TypeAlias = str
"""Your own name for a webhook, which works wherever its id does: any visible ASCII characters, but not `*`, `.` or `..`."""


class UpdateOrg(TypedDict):
    admin_emails: NotRequired[list[str]]
    allowed_networks: NotRequired[list[str]]
    metadata: NotRequired[Metadata | None]
    name: NotRequired[str]
    publish_rate_limit: NotRequired[PublishRateLimit | None]
    slug: NotRequired[Slug | None]


class UpdateSource(TypedDict):
    """A member that is left out stays as it is."""

    id_from: NotRequired[str | None]
    name: NotRequired[SourceName]
    """It starts the types of later events."""
    overlap_hours: NotRequired[float | None]
    """With `secret`: how long the previous one stays valid."""
    secret: NotRequired[str]
    signing: NotRequired[SigningScheme]
    type_from: NotRequired[str | None]


Verdict: TypeAlias = Literal[
    "delivered",
    "pending",
    "exhausted",
    "skipped",
    "expired",
    "disabled",
    "not_subscribed",
    "filtered",
    "registered_later",
    "webhook_deleted",
    "unknown",
]
"""It tells what held when the event was published, whatever has been edited since."""


class WebhookBatch(TypedDict):
    """Sends the oldest pending events together, as `{"events":[…]}` of at most 1 MiB. It needs `strict` order."""

    max_events: MaxEvents
    max_wait_ms: NotRequired[MaxWaitMs]


WebhookId: TypeAlias = str
"""A webhook's id: `wh_` and 32 hex digits."""


WebhookRef: TypeAlias = str
"""A webhook's id, or its `uid`."""


WebhookStatus: TypeAlias = Literal["active", "paused", "disabled"]


ProblemCode: TypeAlias = Literal[
    "conflict",
    "cursor_expired",
    "damaged",
    "forbidden",
    "held_back",
    "idempotency_mismatch",
    "invalid_json",
    "invalid_value",
    "method_not_allowed",
    "not_found",
    "overloaded",
    "rate_limited",
    "request_timeout",
    "too_large",
    "unauthorized",
    "unavailable",
    "unsupported_encoding",
    "unverified",
    "url_refused",
]


class Attempt(TypedDict):
    """One request, with its answer or the reason that none came."""

    duration_ms: int
    error: NotRequired[str | None]
    error_code: NotRequired[ErrorCode | None]
    note: NotRequired[str | None]
    """What the status and body of a refusal leave unsaid, such as where a redirect leads. A success has none."""
    number: int
    response_body: NotRequired[str | None]
    """The first 4 KiB, unpacked and decoded. A byte that is not text is written like `\\xff`."""
    started_at: Timestamp
    status_code: NotRequired[int | None]


class AuditEntry(TypedDict):
    """A change, or a sign-in."""

    action: str
    """Such as `webhook.secret_rotated`."""
    actor: NotRequired[str | None]
    """As the link into the console named them."""
    changed: list[str]
    """The names of the members that an edit changed."""
    created_at: Timestamp
    id: int
    key_id: NotRequired[str | None]
    """The API key's id, or `operator`."""
    org_id: NotRequired[OrgId | None]
    target: AuditTarget


class BulkEvent(TypedDict):
    """With neither `org_slug` nor `org_id`, it goes to the organisation of the request."""

    api_version: NotRequired[str | None]
    """By default the server's `--api-version`."""
    channels: NotRequired[Channels | None]
    data: NotRequired[Any]
    """Any JSON value, delivered byte for byte. By default `{}`."""
    idempotency_key: NotRequired[str | None]
    """
    For as long as the first event with this key is kept, a repeat answers with it, and an event with another
    `type`, `object`, `data` or `channels` gets 422 `idempotency_mismatch`.
    """
    object: NotRequired[EventObject | None]
    org_id: NotRequired[int | str | None]
    """The organisation's id, or a text as in `X-Org-Id`."""
    org_slug: NotRequired[Slug | None]
    type: EventType


class BulkResult1(TypedDict):
    error: Problem


class CatalogEntry(TypedDict):
    description: NotRequired[str | None]
    example: Any
    """An example of `data`."""
    hidden: bool
    """Whether only keys for all organisations see it."""
    notes: CatalogNotes
    schema: Any
    """A JSON Schema that `data` must satisfy."""
    type: EventType


class ConsoleLink(TypedDict):
    """A way into the console that works once."""

    expires_at: Timestamp
    url: str


class CreateApiKey(TypedDict):
    all_orgs: NotRequired[bool | None]
    """Makes a key for all organisations. Only the operator may."""
    expires_at: NotRequired[Timestamp | None]
    name: NotRequired[str | None]
    role: NotRequired[Role | None]
    scopes: list[Scope]


class CreateConsoleLink(TypedDict):
    actor: NotRequired[str | None]
    """Who this is, in your words, for the audit log."""
    all_orgs: NotRequired[bool | None]
    """A link for your own staff, with the rights of the key, which must be for all organisations."""
    event_id: NotRequired[EventId | None]
    read_only: NotRequired[bool | None]
    """Opens only what `webhooks:read` does."""
    return_url: NotRequired[str | None]
    """Where "Back" leads, and where an ended sign-in is sent for a new link."""
    theme: NotRequired[Theme | None]
    webhook_id: NotRequired[WebhookRef | None]


class CreateOrg(TypedDict):
    admin_emails: NotRequired[list[str] | None]
    allowed_networks: NotRequired[list[str] | None]
    """Ranges that its webhooks may deliver to although they are not public, such as `10.1.0.0/16`."""
    id: NotRequired[OrgId | None]
    metadata: NotRequired[Metadata | None]
    name: str
    publish_rate_limit: NotRequired[PublishRateLimit | None]
    slug: NotRequired[Slug | None]
    svix_id: NotRequired[Slug | None]


class CreateRecovery(TypedDict):
    created_before: NotRequired[Timestamp | None]
    created_since: Timestamp
    """Of the events. Includes its instant."""
    dismiss: NotRequired[bool | None]
    """Send nothing, and stop counting these events."""
    dry_run: NotRequired[bool | None]
    """Only count the events."""
    resume: NotRequired[bool | None]
    """Also resume the webhooks that were paused for failures, and make waiting retries due."""
    webhook_id: NotRequired[WebhookRef | None]


class CreateSource(TypedDict):
    id_from: NotRequired[str | None]
    """For `hmac`: the header or the JSON Pointer by which a repeat is known."""
    name: SourceName
    provider: Provider
    secret: NotRequired[str | None]
    """As the provider shows it. Until the source has one, it answers 503."""
    signing: NotRequired[SigningScheme | None]
    type_from: NotRequired[str | None]
    """For `hmac`: the header or the JSON Pointer that gives the type."""


class Delivery(TypedDict):
    """One event on its way to one webhook."""

    attempts: list[Attempt]
    """The last 100, oldest first."""
    created_at: Timestamp
    event_id: EventId
    event_type: EventType
    id: DeliveryId
    next_attempt_at: NotRequired[Timestamp | None]
    object: NotRequired[EventObject | None]
    position: int
    """Its place in the webhook's line."""
    sequence: int
    """What the receiver is told. It is the position, unless the event was replayed."""
    status: DeliveryStatus


class Erase(TypedDict):
    """Give one of the two."""

    event_id: NotRequired[EventId | None]
    object: NotRequired[EventObject | None]
    only_data: NotRequired[bool | None]
    """Keep the events and their logs, and erase only their `data`."""


class Event(TypedDict):
    api_version: str
    channels: NotRequired[Channels]
    """Absent if it has none."""
    created_at: Timestamp
    data: NotRequired[Any]
    """The publisher's JSON, byte for byte. It is left out only for the `webhook_id` of a thin webhook."""
    data_erased: NotRequired[bool]
    """Present only if its `data` was erased, which is then null."""
    id: EventId
    object: NotRequired[EventObject | None]
    org_id: OrgId
    org_slug: NotRequired[Slug | None]
    payload: NotRequired[Payload]
    """`thin` where `data` is left out, and otherwise absent."""
    source_headers: NotRequired[dict[str, str]]
    """For an event from a source, the provider's headers that were kept. Absent if there are none."""
    type: EventType


class FeedPage(TypedDict):
    damaged: NotRequired[list[str]]
    """Names each item that the page lacks because the store has damage there. Absent if there is none."""
    data: list[Event]
    has_more: bool
    next_cursor: NotRequired[Cursor | None]
    ordering: NotRequired[Ordering]
    """Of the webhook, with `webhook_id`."""
    status: NotRequired[WebhookStatus]
    """Of the webhook, with `webhook_id`."""


class Grant(TypedDict):
    """A key's rights."""

    all_orgs: bool
    """Whether the key serves every organisation, naming one in `X-Org-Id`."""
    role: Role
    scopes: list[Scope]


class OAuth2(TypedDict):
    """The client-credentials grant. The id and the secret are never shown again."""

    audience: NotRequired[OAuth2Value | None]
    client_auth: NotRequired[ClientAuth | None]
    client_id: OAuth2Value
    client_secret: OAuth2Value
    scope: NotRequired[OAuth2Value | None]
    token_url: OAuth2Value
    """It passes the same rules as a webhook's `url`."""


class Org(TypedDict):
    """A tenant: one of the application's customers."""

    admin_emails: list[str]
    allowed_networks: list[str]
    """Ranges that its webhooks may deliver to although they are not public."""
    created_at: Timestamp
    id: OrgId
    metadata: Metadata
    name: str
    publish_rate_limit: NotRequired[PublishRateLimit | None]
    slug: NotRequired[Slug | None]
    svix_id: NotRequired[Slug]
    """Absent unless it was imported from Svix."""


class Outcome(TypedDict):
    """What became of an event at one webhook."""

    deliveries: list[Delivery]
    """The last 20, oldest first."""
    detail: str
    """The verdict in words, with what a pending delivery waits for."""
    verdict: Verdict
    webhook_id: WebhookId


class PageOfAuditEntry(TypedDict):
    damaged: NotRequired[list[str]]
    """Names each item that the page lacks because the store has damage there. Absent if there is none."""
    data: list[AuditEntry]
    has_more: bool
    next_cursor: NotRequired[Cursor | None]


class PageOfCatalogEntry(TypedDict):
    damaged: NotRequired[list[str]]
    """Names each item that the page lacks because the store has damage there. Absent if there is none."""
    data: list[CatalogEntry]
    has_more: bool
    next_cursor: NotRequired[Cursor | None]


class PageOfDelivery(TypedDict):
    damaged: NotRequired[list[str]]
    """Names each item that the page lacks because the store has damage there. Absent if there is none."""
    data: list[Delivery]
    has_more: bool
    next_cursor: NotRequired[Cursor | None]


class PageOfOrg(TypedDict):
    damaged: NotRequired[list[str]]
    """Names each item that the page lacks because the store has damage there. Absent if there is none."""
    data: list[Org]
    has_more: bool
    next_cursor: NotRequired[Cursor | None]


class PageOfOutcome(TypedDict):
    damaged: NotRequired[list[str]]
    """Names each item that the page lacks because the store has damage there. Absent if there is none."""
    data: list[Outcome]
    has_more: bool
    next_cursor: NotRequired[Cursor | None]


class PublishBatch(TypedDict):
    events: list[PublishEvent]


class PublishBulk(TypedDict):
    events: list[BulkEvent]


class Receipt(TypedDict):
    """An event that is safely stored."""

    api_version: str
    created_at: Timestamp
    id: EventId
    object: NotRequired[EventObject | None]
    org_id: OrgId
    type: EventType


class Receipts(TypedDict):
    data: list[Receipt]


class Replay(TypedDict):
    """A replay that is under way."""

    created_since: Timestamp
    created_through: Timestamp
    """The last instant that it covers."""
    queued: int
    """The deliveries that it has added to the line so far."""
    reached: Timestamp
    """The last instant that it has covered so far."""


class ReplayRange(TypedDict):
    created_before: NotRequired[Timestamp | None]
    created_since: Timestamp
    """Includes its instant."""
    dry_run: NotRequired[bool | None]
    """Only count the events."""


class RotateSecret(TypedDict):
    overlap_hours: NotRequired[float | None]
    """How long the previous secret stays valid. 0 ends all previous secrets at once."""
    secret: NotRequired[str | None]
    """As at registration. By default one is generated, of the present one's type."""
    secret_text: NotRequired[str | None]
    secret_type: NotRequired[SecretType | None]


class Shortfall(TypedDict):
    """What one webhook lacks of the range."""

    org_id: OrgId
    status: WebhookStatus
    undelivered: int
    webhook_id: WebhookId


Signing: TypeAlias = list[SigningScheme]
"""One to three schemes to sign in. Apart from `webhook-id`, only their headers are then sent."""


class SourceRefusal(TypedDict):
    at: Timestamp
    cause: str


class UpdateWebhook(TypedDict):
    """A member that is left out stays as it is. `null` removes one that has a default."""

    auto_resume: NotRequired[bool | None]
    """Whether a pause for failures ends by itself, once a try succeeds."""
    batch: NotRequired[WebhookBatch | None]
    channels: NotRequired[Channels | None]
    description: NotRequired[str | None]
    events: NotRequired[Patterns]
    filter: NotRequired[Filter | None]
    headers: NotRequired[Headers | None]
    max_in_flight: NotRequired[MaxInFlight | None]
    metadata: NotRequired[Metadata | None]
    oauth2: NotRequired[OAuth2 | None]
    ordering: NotRequired[Ordering]
    """A change ends the waits for retries. `strict` needs `max_in_flight` 1."""
    payload: NotRequired[Payload]
    rate_limit: NotRequired[RateLimit | None]
    retry_schedule: NotRequired[RetrySchedule | None]
    signing: NotRequired[Signing | None]
    timeout_seconds: NotRequired[TimeoutSeconds | None]
    tls: NotRequired[ClientTls | None]
    transformation: NotRequired[Transformation | None]
    uid: NotRequired[Uid | None]
    url: NotRequired[str]


class Webhook(TypedDict):
    auto_resume: bool
    batch: NotRequired[WebhookBatch | None]
    channels: Channels
    consecutive_failures: int
    created_at: Timestamp
    damage: NotRequired[str | None]
    """While it is paused at damage in the store: the row, and the way out."""
    description: NotRequired[str | None]
    endpoint_id: NotRequired[WebhookId]
    """What a `v2a` signature covers beside the request. It comes with `public_key`."""
    events: Patterns
    filter: NotRequired[Filter | None]
    header_names: list[str]
    """Of its fixed headers, whose values are never shown."""
    id: WebhookId
    max_in_flight: MaxInFlight
    metadata: Metadata
    oauth2: NotRequired[OAuth2Summary | None]
    oldest_pending_at: NotRequired[Timestamp | None]
    ordering: Ordering
    org_id: OrgId
    payload: Payload
    pending: int
    """The deliveries in its line."""
    previous_secret_expires_at: NotRequired[Timestamp | None]
    probing: bool
    """Whether it is sent one attempt at a time until one succeeds. A webhook in `strict` order never probes."""
    public_key: NotRequired[str]
    """What its receiver verifies with. Absent unless its secret is an Ed25519 key."""
    rate_limit: NotRequired[RateLimit | None]
    replay: NotRequired[Replay | None]
    retry_schedule: NotRequired[RetrySchedule | None]
    signing: NotRequired[Signing | None]
    status: WebhookStatus
    status_reason: NotRequired[StatusReason | None]
    svix_id: NotRequired[Uid]
    """Absent unless it was imported from Svix."""
    timeout_seconds: NotRequired[TimeoutSeconds | None]
    tls: NotRequired[TlsSummary | None]
    transformation: NotRequired[Transformation | None]
    uid: NotRequired[Uid | None]
    undelivered: int
    """The stored events that it wanted and never got, because their attempts ran out or a 410 had disabled it."""
    updated_at: Timestamp
    url: str


class WebhookWithSecret(Webhook):
    secret: NotRequired[str]
    """The signing secret, shown only here. Absent for an Ed25519 key, whose private half is never shown."""


class ApiKey(Grant):
    created_at: Timestamp
    expires_at: NotRequired[Timestamp | None]
    id: ApiKeyId
    name: NotRequired[str | None]


BulkResult: TypeAlias = Receipt | BulkResult1


class BulkResults(TypedDict):
    data: list[BulkResult]
    """One for each event, in the order given."""


class CreateWebhook(TypedDict):
    """A member that is left out comes from the server's `--webhook-defaults`, if it is there."""

    auto_resume: NotRequired[bool | None]
    """Whether a pause for failures ends by itself, once a try succeeds."""
    batch: NotRequired[WebhookBatch | None]
    channels: NotRequired[Channels | None]
    description: NotRequired[str | None]
    events: Patterns
    filter: NotRequired[Filter | None]
    headers: NotRequired[Headers | None]
    max_in_flight: NotRequired[MaxInFlight | None]
    metadata: NotRequired[Metadata | None]
    oauth2: NotRequired[OAuth2 | None]
    ordering: NotRequired[Ordering | None]
    payload: NotRequired[Payload | None]
    rate_limit: NotRequired[RateLimit | None]
    retry_schedule: NotRequired[RetrySchedule | None]
    secret: NotRequired[str | None]
    """`whsec_` and 16 to 75 bytes in base64, or an Ed25519 key, `whsk_…`. By default one is generated."""
    secret_text: NotRequired[str | None]
    """In place of `secret`: any printable text, whose bytes are the key in every scheme."""
    secret_type: NotRequired[SecretType | None]
    signing: NotRequired[Signing | None]
    status: NotRequired[WebhookStatus | None]
    svix_id: NotRequired[Uid | None]
    timeout_seconds: NotRequired[TimeoutSeconds | None]
    tls: NotRequired[ClientTls | None]
    transformation: NotRequired[Transformation | None]
    uid: NotRequired[Uid | None]
    url: str


class NewApiKey(ApiKey):
    key: str
    """The key itself, shown only here."""


class PageOfApiKey(TypedDict):
    damaged: NotRequired[list[str]]
    """Names each item that the page lacks because the store has damage there. Absent if there is none."""
    data: list[ApiKey]
    has_more: bool
    next_cursor: NotRequired[Cursor | None]


class PageOfWebhook(TypedDict):
    damaged: NotRequired[list[str]]
    """Names each item that the page lacks because the store has damage there. Absent if there is none."""
    data: list[Webhook]
    has_more: bool
    next_cursor: NotRequired[Cursor | None]


class Recovery(TypedDict):
    created_at: Timestamp
    delivered: int
    """Those of them that have been delivered."""
    dismissed: int
    id: RecoveryId
    left_out: list[Shortfall]
    """The first 1,000 webhooks that get nothing because they are disabled. Resume them, and recover again."""
    queued: int
    """The events that have joined their lines so far."""
    status: RecoveryStatus


class RecoveryPreview(TypedDict):
    undelivered: int
    """Over all of `webhooks`."""
    webhooks: list[Shortfall]
    """Each that has any."""


class Source(TypedDict):
    """An address at which another company's webhooks are taken."""

    created_at: Timestamp
    has_secret: bool
    id: SourceId
    id_from: NotRequired[str | None]
    last_accepted_at: NotRequired[Timestamp | None]
    last_refusal: NotRequired[SourceRefusal | None]
    name: str
    org_id: OrgId
    previous_secret_expires_at: NotRequired[Timestamp | None]
    provider: Provider
    refusals: int
    """How many requests it has refused."""
    signing: NotRequired[SigningScheme | None]
    type_from: NotRequired[str | None]
    updated_at: Timestamp
    url: str
    """For the provider to post to."""


class PageOfSource(TypedDict):
    damaged: NotRequired[list[str]]
    """Names each item that the page lacks because the store has damage there. Absent if there is none."""
    data: list[Source]
    has_more: bool
    next_cursor: NotRequired[Cursor | None]
