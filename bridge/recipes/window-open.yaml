title: Windows left open
purpose: Tells you when a window has been left open.
offer: {use: 9, for: window, suffix: open}
inputs:
  sensors: {type: sensors, of: open, label: The windows, default: {type: open, device_class: window}}
  for: {type: duration, label: For how long, default: 1h}
check:
  name: $sensors left open
  watch: {open: $sensors}
  for_each: open
  when: value
  for: $for
  clear_for: 0s
  message: "{{ label }} has been left open."
example:
  alert: [{open: {Skylight: true}}, 1h]
  message: Skylight has been left open.
  quiet: [{open: {Skylight: true}}, 30m, {open: {Skylight: false}}, 1h]
