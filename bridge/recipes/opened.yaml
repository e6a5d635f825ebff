title: Door opened
purpose: Tells you each time that a door, a window or a cabinet is opened.
needs: open
inputs:
  sensors: {type: sensors, of: open, label: The doors}
  hours: {type: hours, label: Only at these hours, optional: true}
check:
  name: $sensors opened
  watch: {open: $sensors}
  for_each: open
  when: [value, "not before(value, '1s')", $hours]
  tell: notice
  message: "{{ label }} was opened."
example:
  inputs: {sensors: Gate}
  alert: [{open: false}, 1m, {open: true}]
  message: Gate was opened.
  quiet: [{open: true}, 1h, {open: false}, 1h]
