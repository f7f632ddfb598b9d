-- Format 1. Times are microseconds since 1970.

CREATE TABLE inbox (created_at INTEGER NOT NULL, backlog INTEGER NOT NULL) STRICT;

CREATE TABLE events (
    position INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    type TEXT NOT NULL,
    source TEXT NOT NULL,
    stale INTEGER NOT NULL,
    received_at INTEGER NOT NULL,
    status TEXT NOT NULL,
    attempts INTEGER NOT NULL DEFAULT 0,
    next_attempt_at INTEGER,
    error TEXT
) STRICT;
CREATE INDEX events_pending ON events (position) WHERE status = 'pending';

-- Apart from `events`, since bodies are pruned long before ids and are never rewritten.
CREATE TABLE bodies (position INTEGER PRIMARY KEY, body BLOB NOT NULL) STRICT;

-- The newest event about each object.
CREATE TABLE subjects (
    subject TEXT PRIMARY KEY,
    created_at INTEGER NOT NULL,
    sequence INTEGER,
    position INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
CREATE INDEX subjects_by_position ON subjects (position);

CREATE TABLE feeds (url TEXT PRIMARY KEY, since INTEGER NOT NULL, cursor TEXT) STRICT, WITHOUT ROWID;

-- A trigger, so that the count stays right whichever process changes an event.
CREATE TRIGGER count_backlog AFTER UPDATE OF status ON events BEGIN
    UPDATE inbox SET backlog = backlog + (new.status = 'pending') - (old.status = 'pending');
END;
