title: On while nobody is home
purpose: Tells you of each light, or other thing that you name, that is on while nobody is home.
needs: ["on", home]
inputs:
  sensors: {type: sensors, of: "on", label: "The lights, switches and fans", default: {type: "on", device_class: light}}
  people: {type: sensors, of: home, label: The people who count, default: all}
  for: {type: duration, label: For how long, default: 10m}
check:
  watch: {switches: $sensors, people: $people}
  for_each: switches
  when: [value, not $people]
  for: $for
  clear_for: 0s
  message: "{{ label }} is on, and nobody is home."
  group: 10m
  notify_resolved: false
example:
  alert: [{switches: {Desk lamp: true}, people: {Anna: false}}, 10m]
  message: Desk lamp is on, and nobody is home.
  quiet: [{switches: {Desk lamp: true}, people: {Anna: true}}, 1h]
