title: Open in the rain
purpose: Tells you of each window or door that is open while a rain sensor is wet.
needs: [open, rain]
offer: {use: 9}
inputs:
  sensors: {type: sensors, of: open, without: fridge door, label: The doors and windows, default: all}
  rain: {type: sensors, of: rain, label: The rain sensors, default: all}
  for: {type: duration, label: For how long, default: 10m}  # outlasts carrying the shopping in
check:
  watch: {open: $sensors, rain: $rain}
  for_each: open
  when: [value, $rain]
  for: $for
  message: "{{ label }} is open, and it is raining."
  group: 1m
  notify_resolved: false
example:
  alert: [{open: {Skylight: true}, rain: {Roof: true}}, 10m]
  message: Skylight is open, and it is raining.
  quiet: [{open: {Skylight: true}, rain: {Roof: false}}, 1h]
