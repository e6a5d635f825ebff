title: Too high
purpose: Tells you when a number is above a limit, such as a temperature, the wind, a price or the share of a disk in use.
inputs:
  sensors: {type: sensors, label: The sensors}
  limit: {type: number, label: The limit}
  clear: {type: number, label: The alert ends below, optional: true}
  for: {type: duration, label: For how long, optional: true}
  hours: {type: hours, label: Only at these hours, optional: true}
check:
  name: $sensors above $limit
  watch: {sensors: $sensors}
  for_each: sensors
  when: value > $limit
  clear_when: value < $clear
  for: $for
  clear_for: 10m
  active_hours: $hours
  message: "{{ label }} is at {{ with_unit(value) }}, which is above $limit."
example:
  inputs: {sensors: sensor.attic, limit: 30, for: 10m}
  alert: [{sensors: 35}, 10m]
  message: sensor.attic is at 35, which is above 30.
  quiet: [{sensors: 35}, 5m, {sensors: 30}, 1h]
