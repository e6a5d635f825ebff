title: Jammed lock
purpose: Tells you when a lock has jammed.
needs: jammed
offer: {use: 8}
inputs:
  sensors: {type: sensors, of: jammed, label: The locks, default: all}
check:
  watch: {locks: $sensors}
  for_each: locks
  when: value
  message: "{{ label }} is jammed."
example:
  alert: [{locks: {Front door: true}}]
  message: Front door is jammed.
  quiet: [{locks: {Front door: false}}, 1h]
