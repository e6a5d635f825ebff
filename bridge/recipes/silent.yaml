title: Silence
purpose: Tells you when nothing has been heard from a sensor or a topic for too long.
inputs:
  sensors: {type: sensors, label: The sensors}
  for: {type: duration, label: For how long, default: 25h}
check:
  name: $sensors silent
  watch: {sensors: $sensors}
  for_each: sensors
  when: age(value) > $for
  message: Nothing has been heard from {{ label }} for {{ age(value) | duration }}.
example:
  inputs: {sensors: nas/backup, for: 2h}
  alert: [{sensors: done}, 3h]
  message: Nothing has been heard from Backup for 2h.
  quiet: [{sensors: done}, 90m, {sensors: done}, 90m]
