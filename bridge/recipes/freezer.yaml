title: Freezers too warm
purpose: Tells you when a freezer is getting warm.
offer: {use: 6, for: freezer}
inputs:
  sensors: {type: sensors, of: temperature, label: The thermometers}
  limit: {type: number, label: The limit, default: {°C: -12, °F: 10}}
  clear: {type: number, label: The alert ends below, default: {°C: -15, °F: 5}, follows: limit}
  for: {type: duration, label: For how long, default: 30m}  # outlasts defrosting, or putting the shopping away
check:
  name: $sensors too warm
  watch: {temperature: $sensors}
  for_each: temperature
  when: value > $limit
  clear_when: value < $clear
  for: $for
  message: "{{ label }} is too warm: {{ value }} $temperature_unit."
  priority: urgent
  remind: 2h
example:
  inputs: {sensors: Freezer}
  alert: [{temperature: -8}, 30m]
  message: "Freezer is too warm: -8 °C."
  quiet: [{temperature: -8}, 20m, {temperature: -18}, 1h]
