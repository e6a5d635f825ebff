name: heartbeat2mqtt
