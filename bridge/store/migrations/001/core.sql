-- Times are seconds since 1970 in UTC.

-- Small state of any kind, as JSON.
CREATE TABLE shelves (
    kind TEXT NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (kind, key)
) WITHOUT ROWID;

-- Runs that were claimed and have no result yet, and interrupted ones that are to go again.
CREATE TABLE open_runs (
    id TEXT PRIMARY KEY,
    job TEXT NOT NULL,
    trigger TEXT NOT NULL,
    due REAL NOT NULL,
    started REAL NOT NULL,
    late INTEGER NOT NULL,
    attempt INTEGER NOT NULL,
    side INTEGER NOT NULL,
    reply_to TEXT,
    phase TEXT NOT NULL DEFAULT 'harmless' -- harmless, changing or again
) WITHOUT ROWID;

CREATE TABLE runs (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    job TEXT NOT NULL,
    result TEXT NOT NULL,
    decision TEXT NOT NULL
);
CREATE INDEX runs_by_job ON runs (job, number);

CREATE TABLE notifications (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL,
    run_id TEXT,
    payload TEXT NOT NULL,
    held INTEGER NOT NULL,
    broker TEXT, -- pending, delivered or failed; null if it does not go to the broker
    channel TEXT, -- the same, for a channel that confirms; or merged, for a held one that a later one replaced
    error TEXT
);
CREATE INDEX notifications_by_run ON notifications (run_id);
CREATE INDEX held_notifications ON notifications (number) WHERE held;

-- What the broker has not acknowledged yet. Topics are relative to base_topic.
CREATE TABLE outbox (
    rank INTEGER NOT NULL, -- 0 for notifications, which go first
    number INTEGER NOT NULL,
    topic TEXT NOT NULL,
    payload TEXT NOT NULL,
    notification INTEGER,
    PRIMARY KEY (rank, number)
) WITHOUT ROWID;

-- The retained topics that are ours to clear.
CREATE TABLE retained (topic TEXT PRIMARY KEY) WITHOUT ROWID;

CREATE TABLE transactions (
    key TEXT PRIMARY KEY,
    received REAL NOT NULL,
    response TEXT
) WITHOUT ROWID;
CREATE INDEX transactions_by_age ON transactions (received);
