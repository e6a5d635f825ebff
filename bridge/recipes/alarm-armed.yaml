title: Alarm armed
purpose: Tells you each time that the alarm panel is armed.
needs: armed
inputs:
  sensors: {type: sensors, of: armed, label: The alarm panels, default: all}
check:
  watch: {panels: $sensors}
  for_each: panels
  arm_when: not value
  when: value
  tell: notice
  message: "{{ label }} is armed."
example:
  alert: [{panels: {House alarm: false}}, 1m, {panels: {House alarm: true}}]
  message: House alarm is armed.
  quiet: [{panels: {House alarm: true}}, 1m, {panels: {House alarm: false}}, 1h]
