title: Faults
purpose: Tells you when a device reports a fault, as a stuck vacuum or mower does.
needs: problem
offer: {use: 15}
inputs:
  sensors: {type: sensors, of: problem, label: The devices, default: all}
  for: {type: duration, label: For how long, default: 2m}
check:
  name: $sensors fault
  watch: {faults: $sensors}
  for_each: faults
  when: value
  for: $for
  message: "{{ label }} reports a fault."
  group: 10m
example:
  alert: [{faults: {Vacuum: true}}, 2m]
  message: Vacuum reports a fault.
  quiet: [{faults: {Vacuum: true}}, 1m, {faults: {Vacuum: false}}, 1h]
