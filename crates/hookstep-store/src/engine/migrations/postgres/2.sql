-- Format 2. sqlite/2.sql explains what both engines have.

-- It has no key, and so could not be changed in a database that publishes all its tables.
ALTER TABLE format REPLICA IDENTITY FULL;

ALTER TABLE lines ADD retry_set_at BIGINT, ADD exhausted_from BIGINT;
UPDATE lines SET retry_set_at = retry_at - 29 * 3600000000 WHERE retry_at IS NOT NULL;
UPDATE lines SET exhausted_from = (
    SELECT min(sequence) FROM deliveries_given_up WHERE webhook = lines.webhook AND status = 2 AND sequence > coalesce(
        (SELECT sequence FROM deliveries WHERE webhook = lines.webhook AND sequence < lines.head AND status = 1
            ORDER BY sequence DESC LIMIT 1),
        0)
) WHERE failures > 0 AND EXISTS (SELECT FROM deliveries_given_up WHERE webhook = lines.webhook AND status = 2);

ALTER TABLE webhooks ADD damage TEXT, ADD options TEXT NOT NULL DEFAULT '{}';
ALTER TABLE webhooks RENAME header_names TO credentials_summary;
UPDATE webhooks SET credentials_summary = '{"header_names":' || credentials_summary || '}',
    options = '{"payload":"' || CASE thin WHEN 0 THEN 'full' ELSE 'thin' END || '","max_in_flight":' || max_in_flight
        || ',"rate_limit":' || coalesce(rate_limit, 'null') || '}';
ALTER TABLE webhooks DROP thin, DROP max_in_flight, DROP rate_limit;

CREATE TABLE borrowed_sequences (
    event_at BIGINT NOT NULL,
    webhook BIGINT NOT NULL,
    sequence BIGINT NOT NULL,
    PRIMARY KEY (event_at, webhook)
);
ALTER TABLE replays ADD read_through BIGINT NOT NULL DEFAULT 0, ADD sequence BIGINT NOT NULL DEFAULT 0;

-- See leases.rs. An index on `id` would lead through every old version of a server's row.
ALTER TABLE servers DROP CONSTRAINT servers_pkey, ADD swept_until BIGINT NOT NULL DEFAULT 0;
CREATE INDEX ON servers (expires_at);

ALTER TABLE orgs ADD is_first BIGINT NOT NULL DEFAULT 0;
UPDATE orgs SET is_first = 1 WHERE key = 1;

ALTER TABLE event_types ADD version BIGINT NOT NULL DEFAULT 0;

ALTER TABLE mail ADD waits_from BIGINT NOT NULL DEFAULT 0, ADD mailed_at BIGINT NOT NULL DEFAULT 0, ADD count BIGINT NOT NULL DEFAULT 0;
UPDATE mail SET waits_from = raised_at WHERE due_at IS NOT NULL;
CREATE INDEX ON mail (waits_from);

-- A server of format 1 that was frozen through the upgrade can then neither take a lease nor commit a change.
ALTER TABLE servers ALTER swept_until DROP DEFAULT;
ALTER TABLE news RENAME item TO changes;

CREATE TABLE recent_tallies (
    webhook BIGINT NOT NULL,
    minute BIGINT NOT NULL,
    succeeded BIGINT NOT NULL,
    duration_class BIGINT NOT NULL,
    count BIGINT NOT NULL,
    PRIMARY KEY (webhook, minute, succeeded, duration_class)
) WITH (fillfactor = 70);

ALTER TABLE redeliveries ADD is_retry BIGINT NOT NULL DEFAULT 0;

-- As before, but not for a line with redeliveries, since the attempt may have made one needless.
CREATE OR REPLACE FUNCTION record_successes(
    server BIGINT, lock_class INTEGER, locks BIGINT[],
    webhooks BIGINT[], shards BIGINT[], epochs BIGINT[], sequences BIGINT[], ids BIGINT[],
    starts BIGINT[], durations BIGINT[], statuses BIGINT[], bodies BYTEA[]
) RETURNS SETOF lines LANGUAGE plpgsql
SET search_path = hookstep SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off AS $$
BEGIN
    IF current_setting('synchronous_commit') = 'off' THEN
        PERFORM set_config('synchronous_commit', 'on', true);
    END IF;
    PERFORM pg_advisory_xact_lock(lock_class, lock::integer) FROM (SELECT DISTINCT unnest(locks) lock ORDER BY 1) l;
    RETURN QUERY WITH advanced AS (
        UPDATE lines l SET version = version + 1, head = head + 1, pending = pending - 1
        FROM unnest(webhooks, shards, epochs, sequences) WITH ORDINALITY given (webhook, shard, epoch, sequence, place)
        WHERE l.webhook = given.webhook AND head = given.sequence AND pending = next_sequence - head
            AND failures = 0 AND failing = 0 AND retry_at IS NULL AND redeliveries = 0
            AND EXISTS (SELECT FROM leases WHERE shard = given.shard AND owner = server AND epoch = given.epoch
                FOR KEY SHARE)
        RETURNING l line, place
    ), succeeded AS (
        UPDATE deliveries SET status = 1, attempts = 1 FROM advanced WHERE id = ids[place]
    ), logged AS (
        INSERT INTO attempts SELECT ids[place], 1, starts[place], durations[place], statuses[place], NULL, bodies[place]
        FROM advanced
    )
    SELECT (line).* FROM advanced;
END $$;
