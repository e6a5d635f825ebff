-- The sixth item of an entry of `readings.fields` may now be a number: the `Doubt` of heartbeat/values/reading.py.
ALTER TABLE readings ADD COLUMN queued INTEGER NOT NULL DEFAULT 0;
ALTER TABLE unknowns ADD COLUMN sender TEXT NOT NULL DEFAULT '';

ALTER TABLE devices RENAME COLUMN mains_powered TO powered;
ALTER TABLE devices ADD COLUMN has_action INTEGER NOT NULL DEFAULT 0;
ALTER TABLE devices ADD COLUMN has_link_quality INTEGER NOT NULL DEFAULT 0;
ALTER TABLE devices ADD COLUMN has_left INTEGER NOT NULL DEFAULT 0;

-- In seconds since the epoch. Only a reading that came in a message has a checksum.
ALTER TABLE device_presence ADD COLUMN heard REAL;
UPDATE device_presence SET heard = (
    SELECT CAST(strftime('%s', received) AS REAL) FROM readings
    WHERE kind = 'device' AND name = device_presence.key AND json_extract(content, '$[0].checksum') IS NOT NULL
);
