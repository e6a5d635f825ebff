title: Use without a pause
purpose: Tells you when water or power has been used without a pause for too long, as by a running toilet or a stuck pump.
inputs:
  sensors: {type: sensors, label: The meters of flow or power}
  limit: {type: number, label: It is in use above, default: 0}
  for: {type: duration, label: For how long, default: 2h}
check:
  name: $sensors in use without a pause
  watch: {meters: $sensors}
  for_each: meters
  when: value > $limit
  for: $for
  clear_for: 0s
  message: "{{ label }} has shown use without a pause for $for, and is at {{ with_unit(value) }}."
example:
  inputs: {sensors: sensor.water_flow}
  alert: [{meters: 2}, 2h]
  message: sensor.water_flow has shown use without a pause for 2h, and is at 2.
  quiet: [{meters: 9}, 1h, {meters: 0}, 1m, {meters: 9}, 90m]
