title: Open while nobody is home
purpose: Tells you of a door or a window that is open when the last person has left, or is opened after that.
needs: [open, home]
offer: {use: 10}
inputs:
  sensors: {type: sensors, of: open, without: fridge door, label: The doors and windows, default: all}
  people: {type: sensors, of: home, label: The people who count, default: all}
  for: {type: duration, label: For how long, optional: true}
check:
  watch: {open: $sensors, people: $people}
  for_each: open
  when: [value, not $people]
  for: $for
  clear_for: 1m
  message: "{{ label }} is open, and nobody is home."
  group: 1m
  notify_resolved: false
example:
  alert: [{open: {Skylight: true}, people: {Anna: true, Ben: false}}, 1h, {people: {Anna: false}}]
  message: Skylight is open, and nobody is home.
  quiet: [{open: {Skylight: true}, people: {Anna: true, Ben: false}}, 1h]
