title: New device
purpose: Tells you when Home Assistant first tracks a phone or a computer, as when a router finds one on your network.
check:
  watch: {change: {event: entity_registry_updated}}
  when: change.action == 'create' and change.entity_id.startswith('device_tracker.')
  tell: each
  message: "Home Assistant has found a new device: {{ change.entity_id.split('.')[1] }}."
  group: 1m
example:
  alert: [1m, {change: {action: create, entity_id: device_tracker.tablet}}]
  message: "Home Assistant has found a new device: tablet."
  quiet: [1m, {change: {action: create, entity_id: sensor.attic}}, 1h]
