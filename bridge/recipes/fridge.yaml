title: Fridges too warm
purpose: Tells you when a fridge is getting warm.
offer: {use: 6, for: fridge}
inputs:
  sensors: {type: sensors, of: temperature, label: The thermometers}
  limit: {type: number, label: The limit, default: {°C: 9, °F: 48}}
  clear: {type: number, label: The alert ends below, default: {°C: 7, °F: 45}, follows: limit}
  for: {type: duration, label: For how long, default: 30m}
check:
  name: $sensors too warm
  watch: {temperature: $sensors}
  for_each: temperature
  when: value > $limit
  clear_when: value < $clear
  for: $for
  message: "{{ label }} is too warm: {{ value }} $temperature_unit."
  remind: 4h
example:
  inputs: {sensors: Fridge}
  alert: [{temperature: 12}, 30m]
  message: "Fridge is too warm: 12 °C."
  quiet: [{temperature: 12}, 20m, {temperature: 5}, 1h]
