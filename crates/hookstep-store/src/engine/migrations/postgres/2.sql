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
        || ',"rate_limit":' || coalesce(rate_limit, 'null')
        || CASE WHEN max_in_flight > 1 THEN ',"ordering":"object"' ELSE '' END || '}';

ALTER TABLE lines ADD parked BIGINT NOT NULL DEFAULT 0, ADD extras TEXT;
UPDATE lines SET extras = '{"ordering":"object"}' WHERE webhook IN (SELECT key FROM webhooks WHERE max_in_flight > 1);
UPDATE lines SET retry_at = NULL, retry_set_at = NULL WHERE retry_at IS NOT NULL AND (head > failed_through OR extras IS NOT NULL);
ALTER TABLE lines DROP failed_through;
ALTER TABLE webhooks DROP thin, DROP max_in_flight, DROP rate_limit;

ALTER TABLE webhooks ADD longest_timeout BIGINT;
CREATE INDEX ON webhooks (longest_timeout) WHERE longest_timeout IS NOT NULL;

CREATE TABLE parked (
    webhook BIGINT NOT NULL,
    sequence BIGINT NOT NULL,
    delivery BIGINT NOT NULL,
    object BIGINT,
    turn BIGINT NOT NULL,
    retry_set_at BIGINT NOT NULL,
    retry_at BIGINT NOT NULL,
    PRIMARY KEY (webhook, sequence)
);
CREATE INDEX ON parked (webhook, object, sequence) WHERE object IS NOT NULL;
CREATE INDEX ON parked (webhook, turn, retry_at, sequence) WHERE turn > 0;
CREATE INDEX ON parked (webhook, turn, sequence) WHERE turn = 2;
CREATE TABLE abandoned_lots (webhook BIGINT PRIMARY KEY);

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

ALTER TABLE orgs ADD publish_rate_limit TEXT;

-- Set if `body` holds receipts rather than a reply: by how much their events were stamped later than it says.
ALTER TABLE replies ADD shift BIGINT;

-- For a store that has events, backfill.rs builds this index while the servers run.
DO $$ BEGIN IF (SELECT max(created_at) FROM events) IS NULL THEN
    CREATE INDEX events_object_idx ON events (object_id COLLATE "C", org, created_at) WHERE object_id IS NOT NULL;
END IF; END $$;
CREATE VIEW events_by_object AS SELECT object_id COLLATE "C" object_id, org, created_at FROM events;

ALTER TABLE webhooks ADD registered_after BIGINT NOT NULL DEFAULT 0, ADD recorded_after BIGINT NOT NULL DEFAULT 0;
UPDATE webhooks SET recorded_after = coalesce((SELECT last_event_at FROM feeds WHERE org = webhooks.org), 0);
CREATE TABLE past_subscriptions (
    webhook BIGINT NOT NULL,
    through BIGINT NOT NULL,
    patterns TEXT NOT NULL,
    filter TEXT,
    channels TEXT NOT NULL,
    PRIMARY KEY (webhook, through)
);
CREATE INDEX ON past_subscriptions (through);
CREATE TABLE deleted_webhooks (key BIGINT PRIMARY KEY, org BIGINT NOT NULL, id TEXT NOT NULL, through BIGINT NOT NULL);
CREATE INDEX ON deleted_webhooks (org, key);
CREATE INDEX ON deleted_webhooks (through);

CREATE TABLE undelivered (
    webhook BIGINT NOT NULL,
    event_at BIGINT NOT NULL,
    org BIGINT NOT NULL,
    PRIMARY KEY (webhook, event_at)
);
CREATE INDEX ON undelivered (event_at);
CREATE TABLE undelivered_counts (webhook BIGINT PRIMARY KEY, count BIGINT NOT NULL) WITH (fillfactor = 70);
CREATE FUNCTION count_undelivered() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE part RECORD;
BEGIN
    FOR part IN SELECT webhook, count(*) FROM changed GROUP BY 1 ORDER BY 1 LOOP
        IF TG_OP = 'INSERT' THEN
            INSERT INTO hookstep.undelivered_counts AS c VALUES (part.webhook, part.count)
            ON CONFLICT (webhook) DO UPDATE SET count = c.count + excluded.count;
        ELSE
            UPDATE hookstep.undelivered_counts SET count = count - part.count WHERE webhook = part.webhook;
        END IF;
    END LOOP;
    RETURN NULL;
END $$;
CREATE TRIGGER count_undelivered AFTER INSERT ON undelivered REFERENCING NEW TABLE AS changed
    FOR EACH STATEMENT EXECUTE FUNCTION count_undelivered();
CREATE TRIGGER uncount_undelivered AFTER DELETE ON undelivered REFERENCING OLD TABLE AS changed
    FOR EACH STATEMENT EXECUTE FUNCTION count_undelivered();
INSERT INTO undelivered SELECT d.webhook, d.event_at, l.org FROM deliveries_given_up d JOIN lines l USING (webhook)
WHERE d.status = 2 AND NOT EXISTS (
    SELECT FROM deliveries o WHERE o.event_at = d.event_at AND o.webhook + 0 = d.webhook AND (o.status < 2 OR o.sequence > d.sequence)
);

CREATE TABLE recoveries (
    key BIGINT GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    org BIGINT NOT NULL,
    orders TEXT NOT NULL,
    actor TEXT NOT NULL,
    left_out TEXT NOT NULL,
    status BIGINT NOT NULL DEFAULT 0,
    at_webhook BIGINT NOT NULL DEFAULT 0,
    reached BIGINT NOT NULL DEFAULT 0,
    queued BIGINT NOT NULL DEFAULT 0,
    dismissed BIGINT NOT NULL DEFAULT 0,
    created_at BIGINT NOT NULL,
    stepped_at BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX ON recoveries (status, stepped_at);
CREATE TABLE recovery_runs (
    recovery BIGINT NOT NULL,
    webhook BIGINT NOT NULL,
    first BIGINT NOT NULL,
    last BIGINT NOT NULL,
    PRIMARY KEY (recovery, webhook, first)
);

CREATE TABLE notices (key BIGINT GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY, raised_at BIGINT NOT NULL, event TEXT NOT NULL);

CREATE TABLE audit (
    key BIGINT GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY,
    org BIGINT NOT NULL,
    org_id BIGINT,
    created_at BIGINT NOT NULL,
    entry TEXT NOT NULL
);
CREATE INDEX ON audit (org, key);
CREATE INDEX ON audit (created_at);

ALTER TABLE attempts ADD is_redelivery BIGINT;

ALTER TABLE event_types ADD notes TEXT NOT NULL DEFAULT '{}', ADD created_at BIGINT NOT NULL DEFAULT 0, ADD updated_at BIGINT NOT NULL DEFAULT 0;
UPDATE event_types SET created_at = extract(epoch FROM now()) * 1000000, updated_at = extract(epoch FROM now()) * 1000000;

ALTER TABLE sign_ins ADD link BYTEA NOT NULL DEFAULT '';
CREATE INDEX ON sign_ins (link);

ALTER TABLE api_keys ADD expires_at BIGINT;
ALTER TABLE event_types ADD hidden BIGINT NOT NULL DEFAULT 0;
ALTER TABLE sign_ins ADD portal TEXT NOT NULL DEFAULT '{}';

ALTER TABLE orgs ADD metadata TEXT NOT NULL DEFAULT '{}', ADD svix_id TEXT, ADD updated_at BIGINT;
CREATE UNIQUE INDEX ON orgs (svix_id) WHERE svix_id IS NOT NULL;
ALTER TABLE webhooks ADD uid TEXT, ADD svix_id TEXT, ADD metadata TEXT NOT NULL DEFAULT '{}',
    ADD channels TEXT NOT NULL DEFAULT '[]', ADD public_key TEXT;
ALTER TABLE events ADD extras TEXT;

CREATE TABLE sources (
    key BIGINT GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY,
    org BIGINT NOT NULL,
    id TEXT NOT NULL UNIQUE,
    token TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    recipe TEXT NOT NULL,
    secrets BYTEA NOT NULL,
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL,
    last_accepted_at BIGINT,
    refusals BIGINT NOT NULL DEFAULT 0,
    last_refused_at BIGINT,
    last_refusal TEXT
);
CREATE INDEX ON sources (org, key);

-- An organisation's advisory lock. A transaction of several round trips takes it alone. The two calls below share it,
-- and wait only for each other's rows, which they lock in the order of their keys.
CREATE FUNCTION lock_of(org BIGINT) RETURNS BIGINT LANGUAGE sql IMMUTABLE RETURN org # x'486f6f6b00000000'::bigint;

-- Returns the organisations that it did not get.
CREATE FUNCTION lock_unless_busy(orgs BIGINT[]) RETURNS SETOF BIGINT LANGUAGE plpgsql SET lock_timeout = '50ms' AS $$
DECLARE org BIGINT;
BEGIN
    FOREACH org IN ARRAY orgs LOOP
        CONTINUE WHEN pg_try_advisory_xact_lock(lock_of(org));
        BEGIN
            PERFORM pg_advisory_xact_lock(lock_of(org));
        EXCEPTION WHEN lock_not_available THEN
            RETURN NEXT org;
            PERFORM set_config('lock_timeout', '1ms', true);
        END;
    END LOOP;
END $$;

-- See write/calls/append.rs. The arrays with one prefix are the columns of one table: feeds, events, lines, deliveries
-- and replies. Their rows refer to each other by place. It returns a row for each line that grew, and one for each feed,
-- whose shift is -1 if it is busy, -2 if its routes have changed and -3 if a key is in use.
CREATE FUNCTION append_events(
    alone BIGINT[], changes BYTEA[],
    f_org BIGINT[], f_routes BIGINT[], f_first BIGINT[], f_last BIGINT[],
    e_feed BIGINT[], e_at BIGINT[], e_nonce BIGINT[], e_type TEXT[], e_api_version TEXT[],
    e_object_type TEXT[], e_object_id TEXT[], e_key TEXT[], e_data BYTEA[], e_extras TEXT[],
    l_feed BIGINT[], l_webhook BIGINT[], l_first BIGINT[], l_count BIGINT[],
    d_id BIGINT[], d_at BIGINT[],
    r_feed BIGINT[], r_claim BYTEA[], r_request BYTEA[], r_status BIGINT[], r_void_through BIGINT[],
    r_expires_at BIGINT[], r_body BYTEA[]
) RETURNS TABLE (shift BIGINT, line lines) LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan AS $$
#variable_conflict use_column
DECLARE
    shifts BIGINT[] := array_fill(-1, ARRAY[cardinality(f_org)]);
    found_row RECORD;
    lines_grown BIGINT;
BEGIN
    IF cardinality(alone) > 0 THEN
        PERFORM pg_advisory_xact_lock(lock_of(org)) FROM unnest(alone) org;
    END IF;

    FOR found_row IN
        UPDATE feeds f SET last_event_at = CASE f.routes_version WHEN g.routes
            THEN greatest(g.first, f.last_event_at + 1) + g.last - g.first ELSE f.last_event_at END
        FROM unnest(f_org, f_routes, f_first, f_last) WITH ORDINALITY g (org, routes, first, last, place)
        WHERE f.org = g.org AND pg_try_advisory_xact_lock_shared(lock_of(g.org))
        RETURNING g.place, CASE f.routes_version WHEN g.routes THEN f.last_event_at - g.last ELSE -2 END shift
    LOOP
        shifts[found_row.place] := found_row.shift;
    END LOOP;

    IF cardinality(r_feed) > 0 OR cardinality(array_remove(e_key, NULL)) > 0 THEN
        FOR found_row IN
            SELECT feed FROM unnest(e_feed, e_key) g (feed, key) WHERE g.key IS NOT NULL
                AND (SELECT true FROM events WHERE org = f_org[feed] AND idempotency_key = g.key)
            UNION ALL SELECT feed FROM unnest(r_feed, r_claim, r_void_through) g (feed, claim, void_through)
                WHERE (SELECT expires_at FROM replies r WHERE org = f_org[feed] AND r.claim = g.claim) > void_through
        LOOP
            shifts[found_row.feed] := -3;
        END LOOP;
    END IF;

    IF cardinality(r_feed) > 0 THEN
        INSERT INTO replies (org, claim, request, status, expires_at, body, shift)
        SELECT f_org[feed], claim, request, status, expires_at, body, shifts[feed]
        FROM unnest(r_feed, r_claim, r_request, r_status, r_expires_at, r_body)
            g (feed, claim, request, status, expires_at, body)
        WHERE shifts[feed] >= 0
        ON CONFLICT (org, claim) DO UPDATE SET request = excluded.request, status = excluded.status,
            expires_at = excluded.expires_at, body = excluded.body, shift = excluded.shift;
    END IF;

    WITH announced AS (INSERT INTO news (changes) VALUES (append_events.changes[1]))
    INSERT INTO events (created_at, org, nonce, type, api_version, object_type, object_id, idempotency_key, data, extras)
    SELECT at + shifts[feed], f_org[feed], nonce, type, api_version, object_type, object_id, key, data, extras
    FROM (SELECT unnest(e_feed) feed, unnest(e_at) at, unnest(e_nonce) nonce, unnest(e_type) type,
        unnest(e_api_version) api_version, unnest(e_object_type) object_type, unnest(e_object_id) object_id,
        unnest(e_key) key, unnest(e_data) data, unnest(e_extras) extras) g
    WHERE shifts[feed] >= 0;

    RETURN QUERY WITH grown AS (
        UPDATE lines l SET version = version + 1, next_sequence = next_sequence + g.count, pending = pending + g.count
        FROM (SELECT unnest(l_feed) feed, unnest(l_webhook) webhook, unnest(l_first) first, unnest(l_count) count) g
        WHERE l.webhook = g.webhook AND l.status NOT IN (3, 5) AND shifts[g.feed] >= 0
        RETURNING l line, l.org, l.webhook, l.next_sequence - g.count - g.first base, shifts[g.feed] shift, g.first, g.count
    ), queued AS (
        INSERT INTO deliveries (id, org, webhook, sequence, event_at, created_at)
        SELECT d_id[place], org, webhook, base + place, d_at[place] + shift, d_at[place] + shift
        FROM (SELECT org, webhook, base, shift, generate_series(first, first + count - 1) place FROM grown) d
    )
    SELECT NULL::bigint, line FROM grown;

    GET DIAGNOSTICS lines_grown = ROW_COUNT;
    IF lines_grown < cardinality(l_webhook) THEN
        INSERT INTO undelivered (webhook, event_at, org)
        SELECT webhook, d_at[place] + shifts[feed], f_org[feed]
        FROM unnest(l_feed, l_webhook, l_first, l_count) g (feed, webhook, first, count),
            generate_series(first, first + count - 1) place
        WHERE shifts[feed] >= 0 AND (SELECT status = 3 FROM lines l WHERE l.webhook = g.webhook);
    END IF;

    FOREACH shift IN ARRAY shifts LOOP
        RETURN NEXT;
    END LOOP;
END $$;

-- See write/calls/successes.rs. It returns each line that has moved, with the number of its successes that it took.
DROP FUNCTION record_successes;
CREATE FUNCTION record_successes(
    server BIGINT, orgs BIGINT[], webhooks BIGINT[], shards BIGINT[], epochs BIGINT[], ids BIGINT[],
    starts BIGINT[], durations BIGINT[], statuses BIGINT[], bodies BYTEA[]
) RETURNS TABLE (taken BIGINT, line lines) LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    moved RECORD;
BEGIN
    FOR place IN 1..cardinality(ids) LOOP
        IF NOT pg_try_advisory_xact_lock_shared(lock_of(orgs[place])) THEN
            ids[place] := 0;
        END IF;
    END LOOP;

    FOR moved IN
        WITH succeeded AS (
            UPDATE deliveries d SET status = 1, attempts = 1 FROM unnest(ids) WITH ORDINALITY g (id, place)
            WHERE d.id = g.id AND d.status = 0 AND d.attempts = 0
                AND (SELECT failures = 0 AND failing = 0 AND retry_at IS NULL AND exhausted_from IS NULL
                    AND redeliveries = 0 AND head <= d.sequence FROM lines WHERE webhook = webhooks[place])
                AND (SELECT true FROM leases WHERE shard = shards[place] AND owner = server AND epoch = epochs[place]
                    FOR KEY SHARE)
            RETURNING d.webhook, d.sequence, place
        ), logged AS (
            INSERT INTO attempts
            SELECT ids[place], 1, starts[place], durations[place], statuses[place], NULL, bodies[place] FROM succeeded
        )
        UPDATE lines l SET version = version + 1, pending = pending - s.count, head = head + (head = s.first)::integer
        FROM (SELECT webhook, count(*), min(sequence) first FROM succeeded GROUP BY 1 ORDER BY 1) s
        WHERE l.webhook = s.webhook
        RETURNING s.count, l line, head = s.first + 1 AND pending != next_sequence - head is_at_a_gap
    LOOP
        taken := moved.count;
        line := moved.line;
        IF moved.is_at_a_gap THEN
            UPDATE lines l SET head = CASE pending WHEN 0 THEN next_sequence ELSE coalesce(
                (SELECT sequence FROM deliveries d WHERE d.webhook = l.webhook AND sequence >= l.head AND d.status = 0
                    ORDER BY sequence LIMIT 1),
                head) END
            WHERE l.webhook = (moved.line).webhook RETURNING l.* INTO line;
        END IF;
        RETURN NEXT;
    END LOOP;
END $$;
