-- Insert a row in the transaction that causes the event. `hookstep outbox` publishes it and deletes it.
CREATE TABLE hookstep_outbox (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    -- The event's idempotency key, which makes it one event however often the row is read.
    key uuid NOT NULL DEFAULT gen_random_uuid(),
    -- The organisation's slug or id. Write a slug of digits as 'slug:42'. Null means the API key's own.
    org text,
    type text NOT NULL,
    object_type text,
    object_id text,
    -- Not jsonb, which would rewrite the text.
    data json NOT NULL DEFAULT '{}',
    -- Why the row was refused. Mend the row and set this to null, and it is tried again.
    -- Until then, later rows about its object wait.
    error text
);
CREATE INDEX hookstep_outbox_waiting ON hookstep_outbox (id) WHERE error IS NULL;
