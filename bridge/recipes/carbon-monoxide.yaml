title: Carbon monoxide
purpose: Tells you at once when an alarm detects carbon monoxide.
needs: carbon_monoxide
offer: {use: 10, essential: true}
inputs:
  sensors: {type: sensors, of: carbon_monoxide, label: The sensors, default: all}
check:  # with no `for` and no `group`, either of which would hold an alarm back
  watch: {sensors: $sensors}
  for_each: sensors
  when: value
  clear_for: 2m
  message: Carbon monoxide at {{ label }}!
  priority: urgent
  remind: [2m, 5m, 15m]
example:
  alert: [{sensors: {Boiler: true}}]
  message: Carbon monoxide at Boiler!
  quiet: [{sensors: {Boiler: false}}, 1h]
