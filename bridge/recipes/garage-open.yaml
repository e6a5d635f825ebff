title: Garage left open
purpose: Tells you when a garage door or a gate has been left open, and offers to close it.
offer: {use: 11, for: cover, suffix: open}
inputs:
  sensors: {type: sensors, of: open, domain: cover, label: The doors}
  for: {type: duration, label: For how long, default: 15m}
check:
  name: $sensors left open
  watch: {open: $sensors}
  for_each: open
  when: value
  for: $for
  clear_for: 0s
  message: "{{ label }} has been left open."
  buttons:
    if: $member_entity
    then: [{title: Close it, run: {action: {action: cover.close_cover, data: {entity_id: $member_entity}}}}]
example:
  inputs: {sensors: Garage}
  alert: [{open: true}, 15m]
  message: Garage has been left open.
  quiet: [{open: true}, 10m, {open: false}, 1h]
