-- Format 1. Times are microseconds since 1970, and statuses are numbered in sql/value.rs.

CREATE TABLE settings (name TEXT PRIMARY KEY, value BLOB NOT NULL) STRICT, WITHOUT ROWID;

CREATE TABLE org_ids (next INTEGER NOT NULL) STRICT;
INSERT INTO org_ids VALUES (1);

CREATE TABLE orgs (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    id INTEGER NOT NULL UNIQUE,
    slug TEXT UNIQUE,
    name TEXT NOT NULL,
    admin_emails TEXT NOT NULL,
    allowed_networks TEXT NOT NULL,
    created_at INTEGER NOT NULL
) STRICT;

-- Deleted organisations whose events are still being erased.
CREATE TABLE deleted_orgs (org INTEGER PRIMARY KEY) STRICT;

CREATE TABLE api_keys (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    org INTEGER NOT NULL, -- 0 for all organisations
    id TEXT NOT NULL UNIQUE,
    hash BLOB NOT NULL UNIQUE,
    name TEXT,
    rights TEXT NOT NULL,
    created_at INTEGER NOT NULL
) STRICT;
CREATE INDEX api_keys_by_org ON api_keys (org);

CREATE TABLE webhooks (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    org INTEGER NOT NULL,
    id TEXT NOT NULL UNIQUE,
    url TEXT NOT NULL,
    description TEXT,
    patterns TEXT NOT NULL,
    thin INTEGER NOT NULL,
    filter TEXT,
    max_in_flight INTEGER NOT NULL,
    rate_limit TEXT,
    header_names TEXT NOT NULL,
    headers BLOB NOT NULL, -- sealed, or empty if there are none
    secrets BLOB NOT NULL,
    previous_secret_expires_at INTEGER,
    created_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL
) STRICT;
CREATE INDEX webhooks_by_org ON webhooks (org);

-- What every commit rewrites is kept apart from `orgs` and `webhooks`, in rows so small that a hundred share a page.

CREATE TABLE feeds (
    org INTEGER PRIMARY KEY,
    last_event_at INTEGER NOT NULL DEFAULT 0,
    purged_through INTEGER NOT NULL DEFAULT 0,
    routes_version INTEGER NOT NULL DEFAULT 0
) STRICT;

CREATE TABLE lines (
    webhook INTEGER PRIMARY KEY,
    org INTEGER NOT NULL,
    version INTEGER NOT NULL DEFAULT 0,
    status INTEGER NOT NULL DEFAULT 0,
    failures INTEGER NOT NULL DEFAULT 0,
    failing INTEGER NOT NULL DEFAULT 0,
    next_sequence INTEGER NOT NULL DEFAULT 1,
    head INTEGER NOT NULL DEFAULT 1,
    pending INTEGER NOT NULL DEFAULT 0,
    retry_at INTEGER,
    failed_through INTEGER NOT NULL DEFAULT 0,
    redeliveries INTEGER NOT NULL DEFAULT 0,
    revision INTEGER NOT NULL DEFAULT 0,
    url_revision INTEGER NOT NULL DEFAULT 0
) STRICT;

-- Events, deliveries and attempts lie in commit order, so a commit touches only the last pages of each.

CREATE TABLE events (
    created_at INTEGER PRIMARY KEY,
    org INTEGER NOT NULL,
    nonce INTEGER NOT NULL,
    type TEXT NOT NULL,
    api_version TEXT NOT NULL,
    object_type TEXT,
    object_id TEXT,
    idempotency_key TEXT,
    data BLOB NOT NULL
) STRICT;
CREATE UNIQUE INDEX events_by_key ON events (org, idempotency_key) WHERE idempotency_key IS NOT NULL;

CREATE TABLE deliveries (
    id INTEGER PRIMARY KEY,
    org INTEGER NOT NULL,
    webhook INTEGER NOT NULL,
    sequence INTEGER NOT NULL,
    event_at INTEGER NOT NULL,
    created_at INTEGER NOT NULL,
    status INTEGER NOT NULL DEFAULT 0,
    attempts INTEGER NOT NULL DEFAULT 0,
    failures INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX deliveries_by_event ON deliveries (event_at);
CREATE INDEX given_up ON deliveries (webhook, status, sequence) WHERE status > 1;
CREATE VIEW deliveries_given_up AS SELECT * FROM deliveries WHERE status > 1;

CREATE TABLE attempts (
    delivery INTEGER NOT NULL,
    number INTEGER NOT NULL,
    started_at INTEGER NOT NULL,
    duration_ms INTEGER NOT NULL,
    status_code INTEGER,
    error_code INTEGER,
    detail BLOB NOT NULL, -- the answer's body, or the error's text
    PRIMARY KEY (delivery, number)
) STRICT, WITHOUT ROWID;

CREATE TABLE redeliveries (key INTEGER PRIMARY KEY, webhook INTEGER NOT NULL, delivery INTEGER NOT NULL) STRICT;
CREATE INDEX redeliveries_by_webhook ON redeliveries (webhook);

CREATE TABLE replays (
    webhook INTEGER PRIMARY KEY,
    since INTEGER NOT NULL,
    through INTEGER NOT NULL,
    reached INTEGER NOT NULL,
    queued INTEGER NOT NULL,
    stepped_at INTEGER NOT NULL
) STRICT;

CREATE TABLE event_types (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    type TEXT NOT NULL UNIQUE,
    description TEXT,
    schema TEXT,
    example TEXT
) STRICT;

CREATE TABLE replies (
    key INTEGER PRIMARY KEY,
    org INTEGER NOT NULL, -- 0 for routes that concern no single organisation
    claim BLOB NOT NULL,
    request BLOB NOT NULL,
    status INTEGER, -- null while the first request is under way
    expires_at INTEGER NOT NULL,
    body BLOB NOT NULL,
    UNIQUE (org, claim)
) STRICT;
CREATE INDEX replies_by_expiry ON replies (expires_at);

CREATE TABLE tallies (
    webhook INTEGER NOT NULL,
    hour INTEGER NOT NULL,
    succeeded INTEGER NOT NULL,
    duration_class INTEGER NOT NULL,
    count INTEGER NOT NULL,
    PRIMARY KEY (webhook, hour, succeeded, duration_class)
) STRICT, WITHOUT ROWID;

CREATE TABLE sign_ins (
    hash BLOB PRIMARY KEY,
    is_link INTEGER NOT NULL,
    key_hash BLOB NOT NULL,
    org INTEGER NOT NULL, -- 0 unless it is narrowed to one organisation
    expires_at INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
CREATE INDEX sign_ins_by_expiry ON sign_ins (expires_at);

CREATE TABLE mail (
    webhook INTEGER NOT NULL,
    notice INTEGER NOT NULL,
    raised_at INTEGER NOT NULL,
    last_answer BLOB NOT NULL,
    due_at INTEGER, -- null when there is nothing to send
    quiet_until INTEGER NOT NULL DEFAULT 0,
    tries INTEGER NOT NULL DEFAULT 0,
    done TEXT NOT NULL DEFAULT '[]',
    PRIMARY KEY (webhook, notice)
) STRICT, WITHOUT ROWID;
CREATE INDEX mail_due ON mail (due_at) WHERE due_at IS NOT NULL;

-- These three are indexes that index.rs fills in bulk, up to the watermark in `tip`.

CREATE TABLE events_by_org (
    org INTEGER NOT NULL,
    created_at INTEGER NOT NULL,
    PRIMARY KEY (org, created_at)
) STRICT, WITHOUT ROWID;

CREATE TABLE events_by_type (
    org INTEGER NOT NULL,
    type TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    PRIMARY KEY (org, type, created_at)
) STRICT, WITHOUT ROWID;

CREATE TABLE line_index (
    webhook INTEGER NOT NULL,
    sequence INTEGER NOT NULL,
    delivery INTEGER NOT NULL,
    PRIMARY KEY (webhook, sequence)
) STRICT, WITHOUT ROWID;

CREATE VIEW deliveries_by_line AS
SELECT d.id, d.org, i.webhook, i.sequence, d.event_at, d.created_at, d.status, d.attempts, d.failures
FROM line_index i CROSS JOIN deliveries d ON d.id = i.delivery;

CREATE TRIGGER unindex_event AFTER DELETE ON events BEGIN
    DELETE FROM events_by_org WHERE org = old.org AND created_at = old.created_at;
    DELETE FROM events_by_type WHERE org = old.org AND type = old.type AND created_at = old.created_at;
END;

CREATE TRIGGER unindex_delivery AFTER DELETE ON deliveries BEGIN
    DELETE FROM line_index WHERE webhook = old.webhook AND sequence = old.sequence;
END;

CREATE TABLE tip (
    last_event INTEGER NOT NULL,
    last_delivery INTEGER NOT NULL,
    indexed_event INTEGER NOT NULL,
    indexed_delivery INTEGER NOT NULL
) STRICT;
INSERT INTO tip VALUES (0, 0, 0, 0);
