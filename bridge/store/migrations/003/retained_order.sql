-- An entry of `readings.fields` may now have a sixth item: whether the value is in doubt.
ALTER TABLE readings ADD COLUMN awaits_comparison INTEGER NOT NULL DEFAULT 0;
ALTER TABLE alerts ADD COLUMN in_doubt INTEGER NOT NULL DEFAULT 0;
