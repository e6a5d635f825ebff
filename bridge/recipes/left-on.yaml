title: Left on
purpose: Tells you when a light, a switch or a fan has been on for too long.
inputs:
  sensors: {type: sensors, of: "on", label: "The lights, switches and fans"}
  for: {type: duration, label: For how long, default: 2h}
  hours: {type: hours, label: Only at these hours, optional: true}
check:
  name: $sensors left on
  watch: {switches: $sensors}
  for_each: switches
  when: [value, $hours]
  for: $for
  clear_for: 0s
  message: "{{ label }} has been left on."
  notify_resolved: false
example:
  inputs: {sensors: switch.iron, for: 30m}
  alert: [{switches: "on"}, 30m]
  message: switch.iron has been left on.
  quiet: [{switches: "on"}, 20m, {switches: "off"}, 1h]
