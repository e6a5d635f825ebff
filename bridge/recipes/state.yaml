title: In a state
purpose: Tells you when something is in a state that needs you, such as a full tank, a weather warning or a lost connection.
inputs:
  sensors: {type: sensors, label: The sensors, requires: [is, is_not]}
  is: {type: texts, label: It is one of, optional: true}
  is_not: {type: texts, label: It is none of, optional: true}
  for: {type: duration, label: For how long, optional: true}
  hours: {type: hours, label: Only at these hours, optional: true}
  remind: {type: duration, label: "Remind me this often, until I acknowledge it", optional: true}
check:
  name: $sensors
  watch: {sensors: $sensors}
  for_each: sensors
  when: [value in $is, value not in $is_not, $hours]
  for: $for
  clear_for: 0s
  message: "{{ label }}: {{ with_unit(value) }}"
  remind: $remind
  notify_resolved: {if: $hours, then: false}
example:
  inputs: {sensors: sensor.raid, is_not: "clean, active"}
  alert: [{sensors: degraded}]
  message: "sensor.raid: degraded"
  quiet: [{sensors: clean}, 1h, {sensors: Active}, 1h]
