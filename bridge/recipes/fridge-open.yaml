title: Fridge doors left open
purpose: Tells you when the door of a fridge or a freezer has been left open.
offer: {use: 6, for: fridge door, suffix: open}
inputs:
  sensors: {type: sensors, of: open, label: The doors}
  for: {type: duration, label: For how long, default: 3m}
check:
  name: $sensors left open
  watch: {open: $sensors}
  for_each: open
  when: value
  for: $for
  clear_for: 0s
  message: "{{ label }} has been left open."
example:
  inputs: {sensors: Fridge door}
  alert: [{open: true}, 3m]
  message: Fridge door has been left open.
  quiet: [{open: true}, 1m, {open: false}, 1h]
