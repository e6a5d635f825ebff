title: Open at bedtime
purpose: Tells you of each door or window that is still open at bedtime, or stays open in the night.
needs: open
offer: {use: 5}
inputs:
  sensors: {type: sensors, of: open, without: fridge door, label: The doors and windows, default: all}
  hours: {type: hours, label: The night, default: 22:30-06:00}
  for: {type: duration, label: For how long, default: 5m}
check:
  watch: {open: $sensors}
  for_each: open
  when: [value, $hours]
  for: $for
  clear_for: 0s
  message: "{{ label }} is still open."
  group: 1m
  notify_resolved: false
example:
  alert: [{open: {Back door: true}}, 11h]
  message: Back door is still open.
  quiet: [{open: {Back door: true}}, 10h, {open: {Back door: false}}, 3h]
