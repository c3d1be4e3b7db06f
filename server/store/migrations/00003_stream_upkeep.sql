-- +goose Up
-- The loss of the running base rate. NULL until an older stream is next used.
ALTER TABLE streams ADD COLUMN base_loss DOUBLE PRECISION;
-- Labels that wait for their rows.
ALTER TABLE streams ADD COLUMN held BIGINT NOT NULL DEFAULT 0;
-- How often its settings have changed.
ALTER TABLE streams ADD COLUMN revision BIGINT NOT NULL DEFAULT 0;
-- The number of classes that it began with, or 0 until its classes or columns change.
ALTER TABLE streams ADD COLUMN first_classes BIGINT NOT NULL DEFAULT 0;
-- The entry at which its kept history starts, and the rounds before that.
ALTER TABLE streams ADD COLUMN first_entry BIGINT NOT NULL DEFAULT 0;
ALTER TABLE streams ADD COLUMN dropped BIGINT NOT NULL DEFAULT 0;
-- The bytes that it takes when loaded.
ALTER TABLE streams ADD COLUMN memory BIGINT NOT NULL DEFAULT 0;
-- For a copy: the salt of its ids' hashes if that is not its own id, a hash of the
-- request that made it and, until it is finished, the stream that it is copied from.
ALTER TABLE streams ADD COLUMN salt BIGINT;
ALTER TABLE streams ADD COLUMN origin TEXT;
ALTER TABLE streams ADD COLUMN source BIGINT;

CREATE INDEX streams_by_source ON streams (source) WHERE source IS NOT NULL;

-- Long values are stored in parts, because a driver copies each value whole.
-- No earlier snapshot can be used, and they are rebuilt from the blocks.
DROP TABLE stream_snapshots;

CREATE TABLE stream_snapshots (
    stream BIGINT NOT NULL,
    part   BIGINT NOT NULL,
    data   BYTEA NOT NULL,
    PRIMARY KEY (stream, part)
);

-- The replies to requests that came with an Idempotency-Key.
CREATE TABLE stream_replies (
    stream     BIGINT NOT NULL,
    key        TEXT NOT NULL,
    part       BIGINT NOT NULL,
    created_at BIGINT NOT NULL,
    data       BYTEA NOT NULL,
    PRIMARY KEY (stream, key, part)
);

CREATE INDEX stream_replies_by_age ON stream_replies (stream, created_at);
