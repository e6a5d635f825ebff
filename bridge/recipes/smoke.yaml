title: Smoke
purpose: Tells you at once when an alarm detects smoke.
needs: smoke
offer: {use: 10, essential: true}
inputs:
  sensors: {type: sensors, of: smoke, label: The sensors, default: all}
check:  # with no `for` and no `group`, either of which would hold an alarm back
  watch: {sensors: $sensors}
  for_each: sensors
  when: value
  clear_for: 2m
  message: Smoke at {{ label }}!
  priority: urgent
  remind: [2m, 5m, 15m]
example:
  alert: [{sensors: {Hall: true}}]
  message: Smoke at Hall!
  quiet: [{sensors: {Hall: false}}, 1h]
