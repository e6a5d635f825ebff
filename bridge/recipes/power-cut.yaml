title: Power cut
purpose: Tells you when the mains power fails, and when it is back.
needs: mains
offer: {use: 8}
inputs:
  sensors: {type: sensors, of: mains, label: The sensors, default: all}
  for: {type: duration, label: For how long, default: 10s}
check:
  watch: {mains: $sensors}
  for_each: mains
  when: not value
  for: $for
  clear_for: 1m
  message: "{{ label }} has no mains power."
  group: 2m
example:
  alert: [{mains: {UPS: false}}, 10s]
  message: UPS has no mains power.
  quiet: [{mains: {UPS: false}}, 3s, {mains: {UPS: true}}, 1h]
