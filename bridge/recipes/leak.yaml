title: Leak
purpose: Tells you at once when a sensor detects water.
needs: leak
offer: {use: 12, essential: true}
inputs:
  sensors: {type: sensors, of: leak, label: The sensors, default: all}
check:  # with no `for` and no `group`, either of which would hold an alarm back
  watch: {sensors: $sensors}
  for_each: sensors
  when: value
  clear_for: 5m
  message: Water at {{ label }}!
  priority: urgent
  remind: [5m, 15m, 1h]
example:
  alert: [{sensors: {Sink: true}}]
  message: Water at Sink!
  quiet: [{sensors: {Sink: false}}, 1h]
