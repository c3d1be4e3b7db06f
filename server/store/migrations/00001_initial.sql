-- Times are Unix milliseconds. SQLite stores BYTEA values as blobs.

-- +goose Up
CREATE TABLE settings (
    name  TEXT PRIMARY KEY,
    value BYTEA NOT NULL
);

CREATE TABLE streams (
    id         BIGINT PRIMARY KEY, -- random, so a name used again is another stream
    name       TEXT UNIQUE,        -- NULL once deleted, until its data is gone
    settings   TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    head       BIGINT NOT NULL DEFAULT 0, -- entries in its log
    checkpoint BIGINT NOT NULL DEFAULT 0, -- its head at the last snapshot
    learned    BIGINT NOT NULL DEFAULT 0,
    loss       DOUBLE PRECISION NOT NULL DEFAULT 0,
    pending    BIGINT NOT NULL DEFAULT 0,
    late       BIGINT NOT NULL DEFAULT 0,
    defaulted  BIGINT NOT NULL DEFAULT 0,
    expired    BIGINT NOT NULL DEFAULT 0
);

-- The record: a stream's log, in blocks keyed by the number of their first entry.
CREATE TABLE stream_blocks (
    stream BIGINT NOT NULL,
    start  BIGINT NOT NULL,
    data   BYTEA NOT NULL,
    PRIMARY KEY (stream, start)
);

-- The next two only make loading quick, and can be rebuilt from the blocks.
CREATE TABLE stream_snapshots (
    stream BIGINT PRIMARY KEY,
    data   BYTEA NOT NULL
);

CREATE TABLE stream_ids (
    stream BIGINT NOT NULL,
    head   BIGINT NOT NULL, -- of the snapshot that was written with it
    data   BYTEA NOT NULL,
    PRIMARY KEY (stream, head)
);

CREATE TABLE jobs (
    id         TEXT PRIMARY KEY,
    state      TEXT NOT NULL,
    progress   DOUBLE PRECISION NOT NULL DEFAULT 0,
    timeout    BIGINT NOT NULL,
    runs       BIGINT NOT NULL DEFAULT 0,
    crashes    BIGINT NOT NULL DEFAULT 0,
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL, -- the heartbeat while it runs, then when it ended
    outcome    BYTEA
);

CREATE INDEX jobs_by_state ON jobs (state, updated_at);

-- Apart from jobs, because SQLite rewrites a whole row to change its progress.
CREATE TABLE job_requests (
    job  TEXT PRIMARY KEY,
    data BYTEA NOT NULL
);
