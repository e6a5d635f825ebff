title: Out of range
purpose: Tells you when a number leaves its range, such as the temperature of an aquarium or the pH of a pool.
inputs:
  sensors: {type: sensors, label: The sensors}
  low: {type: number, label: The lowest that is right}
  high: {type: number, label: The highest that is right, exceeds: low}
  for: {type: duration, label: For how long, optional: true}
check:
  name: $sensors
  watch: {sensors: $sensors}
  for_each: sensors
  when: value < $low or value > $high
  for: $for
  clear_for: 10m
  message: "{{ label }}: {{ with_unit(value) }}"
example:
  inputs: {sensors: sensor.pool_ph, low: 7, high: 7.6}
  alert: [{sensors: 7.3}, 1h, {sensors: 6.8}]
  message: "sensor.pool_ph: 6.8"
  quiet: [{sensors: 7}, 1h, {sensors: 7.6}, 1h]
