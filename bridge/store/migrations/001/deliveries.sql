-- The notifications that their channel has not confirmed yet.
CREATE TABLE deliveries (
    number INTEGER PRIMARY KEY, -- the notification's
    channel TEXT NOT NULL,
    recipient TEXT,
    queued REAL NOT NULL,
    next_try REAL NOT NULL,
    failures INTEGER NOT NULL DEFAULT 0,
    refusals INTEGER NOT NULL DEFAULT 0,
    sent INTEGER NOT NULL DEFAULT 0 -- the characters of a split message that have arrived
);
CREATE INDEX deliveries_by_recipient ON deliveries (channel, recipient);

-- A receipt names a notification by its id.
CREATE INDEX notifications_by_id ON notifications (id);
