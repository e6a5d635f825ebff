title: Alarm disarmed
purpose: Tells you each time that the alarm panel is disarmed.
needs: armed
inputs:
  sensors: {type: sensors, of: armed, label: The alarm panels, default: all}
check:
  watch: {panels: $sensors}
  for_each: panels
  arm_when: value
  when: not value
  tell: notice
  message: "{{ label }} is disarmed."
example:
  alert: [{panels: {House alarm: true}}, 1m, {panels: {House alarm: false}}]
  message: House alarm is disarmed.
  quiet: [{panels: {House alarm: false}}, 1m, {panels: {House alarm: true}}, 1h]
