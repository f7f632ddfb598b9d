-- Format 2.

-- When a retry's wait began. Format 1 did not say, and gets the longest wait of its default schedule: 29 hours.
ALTER TABLE lines ADD COLUMN retry_set_at INTEGER;
UPDATE lines SET retry_set_at = retry_at - 29 * 3600000000 WHERE retry_at IS NOT NULL;

-- The lowest position that was exhausted since the last success.
ALTER TABLE lines ADD COLUMN exhausted_from INTEGER;
WITH unindexed (webhook, succeeded) AS MATERIALIZED (
    SELECT webhook, max(sequence) FROM deliveries WHERE id > (SELECT indexed_delivery FROM tip) AND status = 1 GROUP BY 1
)
UPDATE lines SET exhausted_from = (
    SELECT min(sequence) FROM deliveries_given_up WHERE webhook = lines.webhook AND status = 2 AND sequence > coalesce(
        (SELECT succeeded FROM unindexed WHERE webhook = lines.webhook),
        (SELECT sequence FROM deliveries_by_line WHERE webhook = lines.webhook AND sequence < lines.head AND status = 1
            ORDER BY sequence DESC LIMIT 1),
        0)
) WHERE failures > 0 AND EXISTS (SELECT 1 FROM deliveries_given_up WHERE webhook = lines.webhook AND status = 2);

-- The damage at which a line has stopped, in words.
ALTER TABLE webhooks ADD COLUMN damage TEXT;

-- A delivery's `sequence` column is its position in its line, and receivers are told that, unless it is a replay's.
-- An event that was replayed to a webhook which never had it borrows the sequence of the last delivery before it.
CREATE TABLE borrowed_sequences (
    event_at INTEGER NOT NULL,
    webhook INTEGER NOT NULL,
    sequence INTEGER NOT NULL,
    PRIMARY KEY (event_at, webhook)
) STRICT, WITHOUT ROWID;

-- How far a replay has read its webhook's line to find those, and the sequence that it has come to.
ALTER TABLE replays ADD COLUMN read_through INTEGER NOT NULL DEFAULT 0;
ALTER TABLE replays ADD COLUMN sequence INTEGER NOT NULL DEFAULT 0;

-- The organisation that the first start made, which alone may be implied. Its id can be taken again, but not its key.
ALTER TABLE orgs ADD COLUMN is_first INTEGER NOT NULL DEFAULT 0;
UPDATE orgs SET is_first = 1 WHERE key = 1;

-- Changes with the schema. The index gives every version without a read through the schemas' text.
ALTER TABLE event_types ADD COLUMN version INTEGER NOT NULL DEFAULT 0;
CREATE INDEX schema_versions ON event_types (type, version) WHERE schema IS NOT NULL;

-- When a mail's waits began, when it last went out, and how many expired deliveries it has yet to tell of.
ALTER TABLE mail ADD COLUMN waits_from INTEGER NOT NULL DEFAULT 0;
ALTER TABLE mail ADD COLUMN mailed_at INTEGER NOT NULL DEFAULT 0;
ALTER TABLE mail ADD COLUMN count INTEGER NOT NULL DEFAULT 0;
UPDATE mail SET waits_from = raised_at WHERE due_at IS NOT NULL;
CREATE INDEX mail_waits ON mail (waits_from);

-- As `tallies`, in steps of two minutes, for the last hour.
CREATE TABLE recent_tallies (
    webhook INTEGER NOT NULL,
    minute INTEGER NOT NULL,
    succeeded INTEGER NOT NULL,
    duration_class INTEGER NOT NULL,
    count INTEGER NOT NULL,
    PRIMARY KEY (webhook, minute, succeeded, duration_class)
) STRICT, WITHOUT ROWID;

-- A redelivery that stands in for a retry, on a line that is paused. Any attempt at its delivery makes it needless.
ALTER TABLE redeliveries ADD COLUMN is_retry INTEGER NOT NULL DEFAULT 0;

-- Options are one JSON document, and so is what may be shown of the credentials that are sealed in `headers`.
ALTER TABLE webhooks ADD COLUMN options TEXT NOT NULL DEFAULT '{}';
ALTER TABLE webhooks RENAME COLUMN header_names TO credentials_summary;
UPDATE webhooks SET credentials_summary = '{"header_names":' || credentials_summary || '}',
    options = '{"payload":"' || CASE thin WHEN 0 THEN 'full' ELSE 'thin' END || '","max_in_flight":' || max_in_flight
        || ',"rate_limit":' || coalesce(rate_limit, 'null')
        || CASE WHEN max_in_flight > 1 THEN ',"ordering":"object"' ELSE '' END || '}';

-- `pending` counts the deliveries from the head on, and `parked` those before it. `extras` is JSON: see `Extras`.
ALTER TABLE lines ADD COLUMN parked INTEGER NOT NULL DEFAULT 0;
ALTER TABLE lines ADD COLUMN extras TEXT;
UPDATE lines SET extras = '{"ordering":"object"}' WHERE webhook IN (SELECT key FROM webhooks WHERE max_in_flight > 1);
UPDATE lines SET retry_at = NULL, retry_set_at = NULL WHERE retry_at IS NOT NULL AND (head > failed_through OR extras IS NOT NULL);
ALTER TABLE lines DROP COLUMN failed_through;
ALTER TABLE webhooks DROP COLUMN thin;
ALTER TABLE webhooks DROP COLUMN max_in_flight;
ALTER TABLE webhooks DROP COLUMN rate_limit;

-- An organisation's `publish_rate_limit`, as JSON.
ALTER TABLE orgs ADD COLUMN publish_rate_limit TEXT;

-- The deliveries that a wide publish has yet to make: for each webhook, its events' times, in 8 bytes each.
CREATE TABLE fanouts (webhook INTEGER PRIMARY KEY, org INTEGER NOT NULL, events BLOB NOT NULL) STRICT;

-- See `Spot`. A turn is 0 if blocked, 1 if waiting and 2 if ready, and `retry_at` is 0 for a delivery that is untried.
CREATE TABLE parked (
    webhook INTEGER NOT NULL,
    sequence INTEGER NOT NULL,
    delivery INTEGER NOT NULL,
    object INTEGER,
    turn INTEGER NOT NULL,
    retry_set_at INTEGER NOT NULL,
    retry_at INTEGER NOT NULL,
    PRIMARY KEY (webhook, sequence)
) STRICT, WITHOUT ROWID;
CREATE INDEX parked_by_object ON parked (webhook, object, sequence) WHERE object IS NOT NULL;
CREATE INDEX parked_by_retry ON parked (webhook, turn, retry_at, sequence) WHERE turn > 0;
CREATE INDEX parked_and_ready ON parked (webhook, turn, sequence) WHERE turn = 2;

-- Deleted webhooks that still have rows in `parked`.
CREATE TABLE abandoned_lots (webhook INTEGER PRIMARY KEY) STRICT;

-- The longest `timeout_seconds` that it has had, which a request from before a change may still be using.
ALTER TABLE webhooks ADD COLUMN longest_timeout INTEGER;

-- Another index that index.rs fills in bulk.
CREATE TABLE events_by_object (
    object_id TEXT NOT NULL,
    org INTEGER NOT NULL,
    created_at INTEGER NOT NULL,
    PRIMARY KEY (object_id, org, created_at)
) STRICT, WITHOUT ROWID;
-- It lacks the events up to this one, until backfill.rs has added them.
ALTER TABLE tip ADD COLUMN objects_missing_through INTEGER NOT NULL DEFAULT 0;
UPDATE tip SET objects_missing_through = indexed_event;
CREATE TRIGGER unindex_object AFTER DELETE ON events WHEN old.object_id IS NOT NULL BEGIN
    DELETE FROM events_by_object WHERE object_id = old.object_id AND org = old.org AND created_at = old.created_at;
END;

-- See delivery/verdicts.rs. Each of these times is that of the organisation's last event at a change.
ALTER TABLE webhooks ADD COLUMN registered_after INTEGER NOT NULL DEFAULT 0;
ALTER TABLE webhooks ADD COLUMN recorded_after INTEGER NOT NULL DEFAULT 0;
UPDATE webhooks SET recorded_after = coalesce((SELECT last_event_at FROM feeds WHERE org = webhooks.org), 0);
CREATE TABLE past_subscriptions (
    webhook INTEGER NOT NULL,
    through INTEGER NOT NULL,
    patterns TEXT NOT NULL,
    filter TEXT,
    channels TEXT NOT NULL,
    PRIMARY KEY (webhook, through)
) STRICT;
CREATE INDEX past_subscriptions_by_time ON past_subscriptions (through);
CREATE TABLE deleted_webhooks (key INTEGER PRIMARY KEY, org INTEGER NOT NULL, id TEXT NOT NULL, through INTEGER NOT NULL) STRICT;
CREATE INDEX deleted_webhooks_by_org ON deleted_webhooks (org);
CREATE INDEX deleted_webhooks_by_time ON deleted_webhooks (through);

-- See lines/undelivered.rs.
CREATE TABLE undelivered (
    webhook INTEGER NOT NULL,
    event_at INTEGER NOT NULL,
    org INTEGER NOT NULL,
    PRIMARY KEY (webhook, event_at)
) STRICT, WITHOUT ROWID;
CREATE INDEX undelivered_by_event ON undelivered (event_at);
CREATE TABLE undelivered_counts (webhook INTEGER PRIMARY KEY, count INTEGER NOT NULL) STRICT;
CREATE TRIGGER count_undelivered AFTER INSERT ON undelivered BEGIN
    INSERT INTO undelivered_counts VALUES (new.webhook, 1) ON CONFLICT DO UPDATE SET count = count + 1;
END;
CREATE TRIGGER uncount_undelivered AFTER DELETE ON undelivered BEGIN
    UPDATE undelivered_counts SET count = count - 1 WHERE webhook = old.webhook;
END;
INSERT INTO undelivered SELECT webhook, event_at, org FROM deliveries_given_up d
WHERE status = 2 AND webhook IN (SELECT webhook FROM lines) AND NOT EXISTS (
    SELECT 1 FROM deliveries o WHERE o.event_at = d.event_at AND o.webhook + 0 = d.webhook AND (o.status + 0 < 2 OR o.sequence > d.sequence)
);

-- See delivery/recovery.rs. `org` is 0 for all organisations, and the texts but for `id` are JSON.
CREATE TABLE recoveries (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    org INTEGER NOT NULL,
    orders TEXT NOT NULL,
    actor TEXT NOT NULL,
    left_out TEXT NOT NULL,
    status INTEGER NOT NULL DEFAULT 0,
    at_webhook INTEGER NOT NULL DEFAULT 0,
    reached INTEGER NOT NULL DEFAULT 0,
    queued INTEGER NOT NULL DEFAULT 0,
    dismissed INTEGER NOT NULL DEFAULT 0,
    created_at INTEGER NOT NULL,
    stepped_at INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX recoveries_by_status ON recoveries (status, stepped_at);
-- The positions that each step gave its deliveries.
CREATE TABLE recovery_runs (
    recovery INTEGER NOT NULL,
    webhook INTEGER NOT NULL,
    first INTEGER NOT NULL,
    last INTEGER NOT NULL,
    PRIMARY KEY (recovery, webhook, first)
) STRICT, WITHOUT ROWID;

-- Hookstep's own events, as JSON, on their way to the organisation of `--notices-org`.
CREATE TABLE notices (key INTEGER PRIMARY KEY AUTOINCREMENT, raised_at INTEGER NOT NULL, event TEXT NOT NULL) STRICT;

-- `org` is 0 for a change that concerns no single organisation, and `entry` is JSON.
CREATE TABLE audit (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    org INTEGER NOT NULL,
    org_id INTEGER,
    created_at INTEGER NOT NULL,
    entry TEXT NOT NULL
) STRICT;
CREATE INDEX audit_by_org ON audit (org);
CREATE INDEX audit_by_time ON audit (created_at);

-- `notes` is JSON: see `Notes`. Format 1 kept no times, and its entries get that of the upgrade.
ALTER TABLE event_types ADD COLUMN notes TEXT NOT NULL DEFAULT '{}';
ALTER TABLE event_types ADD COLUMN created_at INTEGER NOT NULL DEFAULT 0;
ALTER TABLE event_types ADD COLUMN updated_at INTEGER NOT NULL DEFAULT 0;
UPDATE event_types SET created_at = unixepoch() * 1000000, updated_at = unixepoch() * 1000000;

-- The hash of the link that led to a sign-in, or else empty.
ALTER TABLE sign_ins ADD COLUMN link BLOB NOT NULL DEFAULT x'';
CREATE INDEX sign_ins_by_link ON sign_ins (link);

ALTER TABLE api_keys ADD COLUMN expires_at INTEGER;
ALTER TABLE event_types ADD COLUMN hidden INTEGER NOT NULL DEFAULT 0;
-- What its link asked for, as JSON.
ALTER TABLE sign_ins ADD COLUMN portal TEXT NOT NULL DEFAULT '{}';

-- An application's own names and notes. `svix_id` is the id that an import from Svix found. `metadata` and `channels` are JSON.
ALTER TABLE orgs ADD COLUMN metadata TEXT NOT NULL DEFAULT '{}';
ALTER TABLE orgs ADD COLUMN svix_id TEXT;
CREATE UNIQUE INDEX orgs_by_svix_id ON orgs (svix_id) WHERE svix_id IS NOT NULL;
ALTER TABLE orgs ADD COLUMN updated_at INTEGER;
ALTER TABLE webhooks ADD COLUMN uid TEXT;
ALTER TABLE webhooks ADD COLUMN svix_id TEXT;
ALTER TABLE webhooks ADD COLUMN metadata TEXT NOT NULL DEFAULT '{}';
ALTER TABLE webhooks ADD COLUMN channels TEXT NOT NULL DEFAULT '[]';
-- Of its present secret, if that is an Ed25519 key.
ALTER TABLE webhooks ADD COLUMN public_key TEXT;

-- `ADD COLUMN` would check every row of a strict table. Only the definition has to change, since a row that ends early
-- reads as null. `extras` is JSON: see `extras::Extras`. `is_redelivery` is 1, or else null.
PRAGMA writable_schema = ON;
UPDATE sqlite_schema SET sql = replace(sql, 'data BLOB NOT NULL', 'data BLOB NOT NULL, extras TEXT') WHERE name = 'events';
UPDATE sqlite_schema SET sql = replace(sql, 'PRIMARY KEY (', 'is_redelivery INTEGER, PRIMARY KEY (') WHERE name = 'attempts';
PRAGMA writable_schema = RESET;

-- `recipe` is JSON, and `secrets` is sealed.
CREATE TABLE sources (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    org INTEGER NOT NULL,
    id TEXT NOT NULL UNIQUE,
    token TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    recipe TEXT NOT NULL,
    secrets BLOB NOT NULL,
    created_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    last_accepted_at INTEGER,
    refusals INTEGER NOT NULL DEFAULT 0,
    last_refused_at INTEGER,
    last_refusal TEXT
) STRICT;
CREATE INDEX sources_by_org ON sources (org);
