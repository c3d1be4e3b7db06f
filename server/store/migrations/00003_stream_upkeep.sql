-- +goose Up
ALTER TABLE streams ADD COLUMN base_loss DOUBLE PRECISION;            -- NULL until the stream is next used
ALTER TABLE streams ADD COLUMN held BIGINT NOT NULL DEFAULT 0;        -- labels that wait for their rows
ALTER TABLE streams ADD COLUMN revision BIGINT NOT NULL DEFAULT 0;    -- changes to its settings
ALTER TABLE streams ADD COLUMN first_classes BIGINT NOT NULL DEFAULT 0; -- how many it began with, once its classes or columns have changed
ALTER TABLE streams ADD COLUMN first_entry BIGINT NOT NULL DEFAULT 0; -- where its kept history starts
ALTER TABLE streams ADD COLUMN dropped BIGINT NOT NULL DEFAULT 0;     -- the rounds before that
ALTER TABLE streams ADD COLUMN memory BIGINT NOT NULL DEFAULT 0;      -- bytes that it took when last loaded
ALTER TABLE streams ADD COLUMN salt BIGINT;                           -- of the hashes of ids, if not its own id
ALTER TABLE streams ADD COLUMN origin TEXT;                           -- of a copy: a hash of what was asked for
ALTER TABLE streams ADD COLUMN source BIGINT;                         -- of a copy, until it is finished

CREATE INDEX streams_by_source ON streams (source) WHERE source IS NOT NULL;

-- The replies to requests that came with an Idempotency-Key.
CREATE TABLE stream_replies (
    stream     BIGINT NOT NULL,
    key        TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    data       BYTEA NOT NULL,
    PRIMARY KEY (stream, key)
);

CREATE INDEX stream_replies_by_age ON stream_replies (stream, created_at);
