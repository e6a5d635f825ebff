title: Other alarms
purpose: Tells you at once of an alarm that does not say what it is of.
needs: alarm
offer: {use: 7}  # no essential, since such an alarm may be a fire, or only a door
inputs:
  sensors: {type: sensors, of: alarm, label: The sensors, default: all}
check:  # with no `for` and no `group`, either of which would hold an alarm back
  watch: {sensors: $sensors}
  for_each: sensors
  when: value
  clear_for: 2m
  message: Alarm at {{ label }}!
  priority: urgent
  remind: [5m, 15m, 1h]
example:
  alert: [{sensors: {Shed: true}}]
  message: Alarm at Shed!
  quiet: [{sensors: {Shed: false}}, 1h]
