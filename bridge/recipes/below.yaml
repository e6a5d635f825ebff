title: Too low
purpose: Tells you when a number is below a limit, such as a temperature, a tank's level, a price or a car's charge.
inputs:
  sensors: {type: sensors, label: The sensors}
  limit: {type: number, label: The limit}
  clear: {type: number, label: The alert ends above, optional: true}
  for: {type: duration, label: For how long, optional: true}
  hours: {type: hours, label: Only at these hours, optional: true}
check:
  name: $sensors below $limit
  watch: {sensors: $sensors}
  for_each: sensors
  when: value < $limit
  clear_when: value > $clear
  for: $for
  clear_for: 10m
  active_hours: $hours
  message: "{{ label }} is at {{ with_unit(value) }}, which is below $limit."
example:
  inputs: {sensors: "sensor.*_fuel", limit: 15}
  alert: [{sensors: {sensor.car_fuel: 12}}]
  message: sensor.car_fuel is at 12, which is below 15.
  quiet: [{sensors: {sensor.car_fuel: 15}}, 1h]
