title: Appliance finished
purpose: Tells you when a washer, a dryer or a dishwasher has finished, by its power.
offer: {use: 14, for: appliance}
inputs:
  sensors: {type: sensors, of: power, label: The power meters}
  running: {type: number, label: It runs above this many watts, default: 100, min: 0}
  idle: {type: number, label: It is idle below this many watts, default: 5, min: 0}
  for: {type: duration, label: For how long it must be idle, default: 10m}
check:
  name: $sensors finished
  watch: {power: $sensors}
  for_each: power
  arm_when: value > $running
  when: value < $idle
  for: $for
  clear_for: 0s
  tell: notice
  message: "{{ label }} has finished."
example:
  inputs: {sensors: Washer}
  alert: [{power: 2000}, 1h, {power: 1}, 10m]
  message: Washer has finished.
  quiet: [{power: 1}, 1h, {power: 2000}, 20m, {power: 1}, 5m, {power: 300}, 20m]
