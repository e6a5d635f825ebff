title: Alarm triggered
purpose: Tells you at once when the alarm panel is triggered.
needs: triggered
offer: {use: 7}
inputs:
  sensors: {type: sensors, of: triggered, label: The alarm panels, default: all}
check:
  watch: {panels: $sensors}
  for_each: panels
  when: value
  message: "{{ label }} has been triggered!"
  priority: urgent
  remind: [2m, 5m, 15m]
example:
  alert: [{panels: {House alarm: true}}]
  message: House alarm has been triggered!
  quiet: [{panels: {House alarm: false}}, 1h]
