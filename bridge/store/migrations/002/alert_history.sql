-- `number` counts the events of one check, so that its oldest are found without counting the rest.
CREATE TABLE alert_events (
    check_id TEXT NOT NULL,
    number INTEGER NOT NULL,
    time REAL NOT NULL,
    key TEXT NOT NULL,
    event TEXT NOT NULL,
    message TEXT NOT NULL,
    caused_by TEXT,
    PRIMARY KEY (check_id, number)
) WITHOUT ROWID;
