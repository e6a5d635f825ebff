-- Format 1 kept each check, and each value, as one JSON value in `shelves`.
-- The times in these tables are ISO 8601. The key '' is that of a check with only one problem.

CREATE TABLE checks (
    check_id TEXT PRIMARY KEY,
    since TEXT NOT NULL,
    status TEXT NOT NULL,
    message TEXT,
    checked INTEGER NOT NULL,
    flagged INTEGER NOT NULL,
    paused INTEGER NOT NULL,
    paused_until TEXT,
    digest TEXT NOT NULL,
    notices TEXT NOT NULL, -- JSON
    script TEXT, -- JSON
    last_due TEXT,
    judged TEXT,
    judged_values TEXT, -- JSON
    inconclusive_values TEXT, -- JSON
    model_calls TEXT NOT NULL DEFAULT '[]', -- JSON
    muted INTEGER NOT NULL DEFAULT 0,
    held_by TEXT,
    grouped_until TEXT,
    ended INTEGER NOT NULL DEFAULT 0,
    recent_notices TEXT NOT NULL DEFAULT '[]' -- JSON
) WITHOUT ROWID;

CREATE TABLE alerts (
    check_id TEXT NOT NULL,
    key TEXT NOT NULL,
    message TEXT NOT NULL,
    since TEXT NOT NULL,
    told TEXT,
    acknowledged INTEGER NOT NULL,
    reminders INTEGER NOT NULL DEFAULT 0,
    escalated_to TEXT NOT NULL DEFAULT '[]', -- JSON
    jobs_run TEXT NOT NULL DEFAULT '[]', -- JSON
    PRIMARY KEY (check_id, key)
) WITHOUT ROWID;

CREATE TABLE unknowns (
    check_id TEXT NOT NULL,
    key TEXT NOT NULL,
    cause TEXT NOT NULL,
    since TEXT NOT NULL,
    beats INTEGER NOT NULL,
    told INTEGER NOT NULL,
    blind INTEGER NOT NULL DEFAULT 0,
    expected_until TEXT,
    PRIMARY KEY (check_id, key)
) WITHOUT ROWID;

CREATE TABLE conditions (
    check_id TEXT NOT NULL,
    key TEXT NOT NULL,
    active INTEGER NOT NULL,
    armed INTEGER NOT NULL,
    awaiting_verdict INTEGER NOT NULL,
    pending_since TEXT,
    judged TEXT,
    judged_values TEXT, -- JSON
    PRIMARY KEY (check_id, key)
) WITHOUT ROWID;

CREATE TABLE snoozes (
    check_id TEXT NOT NULL,
    key TEXT NOT NULL, -- '#' for the whole check
    until TEXT NOT NULL,
    PRIMARY KEY (check_id, key)
) WITHOUT ROWID;

-- Notifications that wait for the end of a snooze, the mute or a group.
CREATE TABLE held (
    check_id TEXT NOT NULL,
    name TEXT NOT NULL,
    kind TEXT NOT NULL,
    key TEXT NOT NULL,
    message TEXT NOT NULL,
    deliver TEXT, -- JSON
    time TEXT NOT NULL,
    count INTEGER NOT NULL,
    PRIMARY KEY (check_id, name)
);

CREATE TABLE told_keys (
    check_id TEXT NOT NULL,
    key TEXT NOT NULL,
    told TEXT NOT NULL,
    PRIMARY KEY (check_id, key)
) WITHOUT ROWID;

-- The last message of each watched topic and entity. With a rowid, since a payload can be far larger than a page.
CREATE TABLE readings (
    kind TEXT NOT NULL, -- topic or entity
    name TEXT NOT NULL,
    received TEXT NOT NULL,
    size INTEGER NOT NULL,
    content TEXT NOT NULL, -- JSON: [data, attributes]
    fault TEXT,
    cleared INTEGER NOT NULL DEFAULT 0,
    retained INTEGER NOT NULL DEFAULT 0,
    last_retained TEXT,
    fields TEXT NOT NULL, -- JSON: [field, time_field, value, heard, changed] for each; those two in seconds before `received`
    PRIMARY KEY (kind, name)
);

-- The availability topics that say offline.
CREATE TABLE offline_topics (topic TEXT PRIMARY KEY, since TEXT NOT NULL) WITHOUT ROWID;

INSERT INTO checks (
    check_id, since, status, message, checked, flagged, paused, paused_until, digest, notices, script, last_due, judged,
    judged_values
)
SELECT key, json_extract(value, '$.since'), json_extract(value, '$.status'), json_extract(value, '$.message'),
    json_extract(value, '$.checked'), json_extract(value, '$.flagged'), json_extract(value, '$.paused'),
    json_extract(value, '$.paused_until'), json_extract(value, '$.definition'), json_extract(value, '$.notices'),
    json_extract(value, '$.script'), json_extract(value, '$.last_due'), json_extract(value, '$.judged'),
    json_extract(value, '$.judged_values')
FROM shelves WHERE kind = 'check';

INSERT INTO alerts (check_id, key, message, since, told, acknowledged)
SELECT old.key, item.key, json_extract(item.value, '$.message'), json_extract(item.value, '$.since'),
    json_extract(item.value, '$.told'), json_extract(item.value, '$.acknowledged')
FROM shelves AS old, json_each(old.value, '$.alerts') AS item WHERE old.kind = 'check';

INSERT INTO unknowns (check_id, key, cause, since, beats, told)
SELECT old.key, item.key, json_extract(item.value, '$.cause'), json_extract(old.value, '$.since'),
    json_extract(item.value, '$.beats'), json_extract(item.value, '$.told')
FROM shelves AS old, json_each(old.value, '$.doubts') AS item WHERE old.kind = 'check';

INSERT INTO conditions (check_id, key, active, armed, awaiting_verdict, pending_since)
SELECT old.key, item.key, json_extract(item.value, '$.active'), json_extract(item.value, '$.armed'),
    json_extract(item.value, '$.asking'), json_extract(item.value, '$.turning_since')
FROM shelves AS old, json_each(old.value, '$.conditions') AS item WHERE old.kind = 'check';

INSERT INTO snoozes
SELECT old.key, item.key, item.value
FROM shelves AS old, json_each(old.value, '$.snoozes') AS item WHERE old.kind = 'check';

-- A field's value is read from the message again at the start.
INSERT INTO readings (kind, name, received, size, content, fault, fields)
SELECT substr(key, 1, instr(key, ':') - 1), substr(key, instr(key, ':') + 1), json_extract(value, '$.heard'),
    json_extract(value, '$.size'), json_extract(value, '$.data', '$.attributes'), json_extract(value, '$.fault'),
    (SELECT json_group_array(json_array(field.value, 'last_seen', NULL, 0, NULL)) FROM json_each(old.value, '$.fields') AS field)
FROM shelves AS old WHERE kind = 'value';

DELETE FROM shelves WHERE kind IN ('check', 'value');
