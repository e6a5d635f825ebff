name: heartbeat2mqtt
slug: heartbeat2mqtt
version: 0.3.0
description: Watches your home, and tells you only what matters
arch: [aarch64, amd64]
stage: experimental
homeassistant_api: true
ingress: true
ingress_port: 8099
panel_icon: mdi:heart-pulse
ports:
  8098/tcp: null
ports_description:
  8098/tcp: Check-ins. They also need checkin_key.
schema:
  checkin_key: password?
services: ["mqtt:want"]
map:
  - type: app_config
    read_only: false
# Stopped for a backup, so that the copy of its SQLite file is whole.
backup: cold
timeout: 30
