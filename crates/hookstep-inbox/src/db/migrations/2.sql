-- Format 2. Nothing here rewrites the events: `backfill.rs` fills the new tables and columns while the inbox serves.

-- The time that pruning goes by, as JSON.
ALTER TABLE inbox ADD COLUMN trusted_time TEXT;
-- The last arrival whose id may have been pruned.
ALTER TABLE inbox ADD COLUMN forgotten_through INTEGER;
UPDATE inbox SET forgotten_through = (
    SELECT received_at FROM events WHERE position = (SELECT min(position) FROM events) AND position > 1
);

ALTER TABLE inbox ADD COLUMN last_delivery_at INTEGER;
-- The highest sequence seen, the webhook that it is of if that is known, and how many gaps there have been.
ALTER TABLE inbox ADD COLUMN highest_sequence INTEGER;
ALTER TABLE inbox ADD COLUMN sequences_of TEXT;
ALTER TABLE inbox ADD COLUMN gaps_seen INTEGER NOT NULL DEFAULT 0;
-- The sequences that are still missing.
CREATE TABLE gaps (first INTEGER PRIMARY KEY, last INTEGER NOT NULL, since INTEGER NOT NULL) STRICT;

-- See `line.rs`. Events from `held_from` on wait for a gap to be filled, and all wait while a replay is `replaying_at`.
CREATE TABLE line (
    head INTEGER NOT NULL DEFAULT 1,
    parked INTEGER NOT NULL DEFAULT 0,
    failures INTEGER NOT NULL DEFAULT 0,
    retry_set_at INTEGER,
    retry_at INTEGER,
    revision INTEGER NOT NULL DEFAULT 0,
    extras TEXT NOT NULL DEFAULT '{}',
    held_from INTEGER,
    replaying_at INTEGER
) STRICT;
INSERT INTO line DEFAULT VALUES;

-- As the server's table of that name.
CREATE TABLE parked (
    position INTEGER PRIMARY KEY,
    object INTEGER,
    turn INTEGER NOT NULL,
    retry_set_at INTEGER NOT NULL,
    retry_at INTEGER NOT NULL
) STRICT;
CREATE INDEX parked_by_object ON parked (object, position) WHERE object IS NOT NULL;
CREATE INDEX parked_by_retry ON parked (turn, retry_at, position) WHERE turn > 0;
CREATE INDEX parked_and_ready ON parked (turn, position) WHERE turn = 2;

ALTER TABLE events ADD COLUMN created_at INTEGER;
ALTER TABLE events ADD COLUMN object_type TEXT;
ALTER TABLE events ADD COLUMN object_id TEXT;
-- When it was last queued again, and the attempts since that count towards `--max-attempts`.
ALTER TABLE events ADD COLUMN queued_at INTEGER;
ALTER TABLE events ADD COLUMN failures INTEGER;
CREATE INDEX events_failed ON events (position) WHERE status = 'failed';

-- `output` is the start of the application's answer, or the end of the command's standard error.
CREATE TABLE attempts (
    position INTEGER NOT NULL,
    number INTEGER NOT NULL,
    started_at INTEGER NOT NULL,
    duration_ms INTEGER NOT NULL,
    error TEXT,
    output TEXT,
    PRIMARY KEY (position, number)
) STRICT, WITHOUT ROWID;

-- The events of each status but `pending`, which `inbox.backlog` counts.
CREATE TABLE counts (status TEXT PRIMARY KEY, count INTEGER NOT NULL) STRICT, WITHOUT ROWID;
INSERT INTO counts SELECT status, count(*) FROM events WHERE status != 'pending' GROUP BY 1;
INSERT OR IGNORE INTO counts VALUES ('handled', 0), ('failed', 0), ('skipped', 0), ('ignored', 0), ('dropped', 0);
CREATE TRIGGER count_inserts AFTER INSERT ON events WHEN new.status != 'pending' BEGIN
    UPDATE counts SET count = count + 1 WHERE status = new.status;
END;
CREATE TRIGGER count_updates AFTER UPDATE OF status ON events BEGIN
    UPDATE counts SET count = count + 1 WHERE status = new.status;
    UPDATE counts SET count = count - 1 WHERE status = old.status;
END;
CREATE TRIGGER count_deletes AFTER DELETE ON events BEGIN
    UPDATE counts SET count = count - 1 WHERE status = old.status;
END;

-- Where each event that was ever queued stands among those about its object, and whether the application took it: 1 if
-- so, and 2 while it is then queued again. It `is_late` if a newer one may have been stored before it.
CREATE TABLE versions (
    position INTEGER PRIMARY KEY,
    subject TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    sequence INTEGER,
    is_taken INTEGER NOT NULL,
    is_late INTEGER NOT NULL
) STRICT;
CREATE INDEX versions_by_subject ON versions (subject, is_taken, created_at, sequence);
CREATE TRIGGER queue_version AFTER UPDATE OF status ON events WHEN (old.status = 'pending') != (new.status = 'pending') BEGIN
    UPDATE versions SET is_taken = iif(new.status = 'pending', 2, 1) WHERE position = new.position AND is_taken > 0;
END;

-- The events that left the queue within the last week.
CREATE TABLE finished (position INTEGER PRIMARY KEY, at INTEGER NOT NULL) STRICT;
CREATE INDEX finished_by_time ON finished (at);

-- `since` is the time that was asked for, and `start` where reading began.
CREATE TABLE cursors (
    sender TEXT NOT NULL,
    webhook TEXT NOT NULL,
    since INTEGER NOT NULL,
    start INTEGER NOT NULL,
    cursor TEXT,
    -- Whether the last start was given this feed. The rest is what reading it last showed.
    is_followed INTEGER NOT NULL DEFAULT 0,
    status TEXT,
    status_since INTEGER,
    ordering TEXT,
    reconciled_at INTEGER,
    found INTEGER,
    error TEXT,
    failing_since INTEGER,
    PRIMARY KEY (sender, webhook)
) STRICT, WITHOUT ROWID;
-- Nothing says whose an old cursor was, so no webhook takes it over.
INSERT INTO cursors (sender, webhook, since, start) SELECT url, '', since, since FROM feeds;
DROP TABLE feeds;

-- Both are empty once the backfill is done.
ALTER TABLE subjects RENAME TO backfill_subjects;
CREATE TABLE backfill (last_stored INTEGER NOT NULL, last_handled INTEGER NOT NULL, unread_through INTEGER NOT NULL) STRICT;
INSERT INTO backfill
SELECT position, coalesce((SELECT position FROM events WHERE status = 'handled' ORDER BY position DESC LIMIT 1), 0), position
FROM events ORDER BY position DESC LIMIT 1;

-- Set if the body is another provider's, and so no envelope: those of its headers that are passed on, as JSON.
ALTER TABLE bodies ADD COLUMN source_headers TEXT;
