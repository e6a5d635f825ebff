title: Unusual use
purpose: Tells you when the use of power or water is far above what is usual at this time of day. It learns for a week first.
inputs:
  sensors: {type: sensors, label: The meters of flow or power}
  times: {type: number, label: How many times the usual, default: 3, min: 1}
  least: {type: number, label: Only above, default: 0}
  over: {type: duration, label: The time over which it is averaged, default: 3h}
check:
  name: $sensors unusual use
  watch: {meters: $sensors}
  for_each: meters
  when: ["avg(value, $over) > $least", "avg(value, $over) > $times * usual(avg(value, $over))"]
  clear_for: 1h
  message: "{{ label }} is far above what is usual at this time of day: {{ with_unit(value) }}."
example:
  inputs: {sensors: sensor.house_power}
  alert: [{meters: 200}, 8d, {meters: 2000}, 3h]
  message: "sensor.house_power is far above what is usual at this time of day: 2000."
  quiet: [{meters: 200}, 8d, {meters: 400}, 3h]
