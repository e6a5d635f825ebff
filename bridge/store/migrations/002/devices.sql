-- What each gateway has listed. A device that two gateways know has two rows.
CREATE TABLE devices (
    gateway TEXT NOT NULL, -- homeassistant, or a Zigbee2MQTT's base topic with a closing slash
    id TEXT NOT NULL,
    key TEXT NOT NULL,
    name TEXT NOT NULL,
    own_name TEXT NOT NULL,
    area TEXT NOT NULL,
    model TEXT NOT NULL,
    mains_powered INTEGER NOT NULL,
    unlisted INTEGER NOT NULL,
    labels TEXT NOT NULL, -- JSON
    sensors TEXT NOT NULL, -- JSON: for each, a list in the order of bridge/store/devices.py
    PRIMARY KEY (gateway, id)
);

-- Whether each Zigbee device can be reached.
CREATE TABLE device_presence (
    key TEXT PRIMARY KEY,
    available INTEGER, -- what its gateway last said, if anything
    silences TEXT NOT NULL -- JSON
) WITHOUT ROWID;
