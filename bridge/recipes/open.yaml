title: Doors left open
purpose: Tells you when a door has been left open.
offer: {use: 11, for: door}
inputs:
  sensors: {type: sensors, of: open, label: The doors, default: all}
  for: {type: duration, label: For how long, default: 15m}
check:
  name: $sensors left open
  watch: {open: $sensors}
  for_each: open
  when: value
  for: $for
  clear_for: 0s
  message: "{{ label }} has been left open."
example:
  alert: [{open: {Back door: true}}, 15m]
  message: Back door has been left open.
  quiet: [{open: {Back door: true}}, 10m, {open: {Back door: false}}, 1h]
