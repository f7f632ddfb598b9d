-- Format 2. Nothing here rewrites or indexes the events: `backfill.rs` fills the new tables while the inbox serves.

-- The time that pruning goes by, as JSON.
ALTER TABLE inbox ADD COLUMN trusted_time TEXT;
-- The last arrival whose id may have been pruned.
ALTER TABLE inbox ADD COLUMN forgotten_through INTEGER;
UPDATE inbox SET forgotten_through = (
    SELECT received_at FROM events WHERE position = (SELECT min(position) FROM events) AND position > 1
);

-- How long `next_attempt_at` was away when it was set, which no change of the clock can lengthen.
ALTER TABLE events ADD COLUMN wait INTEGER;

-- Where each event that was ever queued stands among those about its object, and whether the application took it.
CREATE TABLE versions (
    position INTEGER PRIMARY KEY,
    subject TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    sequence INTEGER,
    is_taken INTEGER NOT NULL
) STRICT;
CREATE INDEX versions_by_subject ON versions (subject, is_taken, created_at, sequence);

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
    PRIMARY KEY (sender, webhook)
) STRICT, WITHOUT ROWID;
-- Nothing says whose an old cursor was, so no webhook takes it over.
INSERT INTO cursors SELECT url, '', since, since, NULL FROM feeds;
DROP TABLE feeds;

-- Both are empty once the backfill is done.
ALTER TABLE subjects RENAME TO backfill_subjects;
CREATE TABLE backfill (last_stored INTEGER NOT NULL, last_handled INTEGER NOT NULL, unread_through INTEGER NOT NULL) STRICT;
INSERT INTO backfill
SELECT position, coalesce((SELECT position FROM events WHERE status = 'handled' ORDER BY position DESC LIMIT 1), 0), position
FROM events ORDER BY position DESC LIMIT 1;
