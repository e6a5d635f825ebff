title: Heat
purpose: Tells you at once when an alarm detects the heat of a fire.
needs: heat
offer: {use: 10, essential: true}
inputs:
  sensors: {type: sensors, of: heat, label: The sensors, default: all}
check:  # with no `for` and no `group`, either of which would hold an alarm back
  watch: {sensors: $sensors}
  for_each: sensors
  when: value
  clear_for: 2m
  message: Heat alarm at {{ label }}!
  priority: urgent
  remind: [2m, 5m, 15m]
example:
  alert: [{sensors: {Kitchen: true}}]
  message: Heat alarm at Kitchen!
  quiet: [{sensors: {Kitchen: false}}, 1h]
