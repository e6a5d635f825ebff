title: Rain
purpose: Tells you when a rain sensor gets wet.
needs: rain
offer: {use: 4}
inputs:
  sensors: {type: sensors, of: rain, label: The rain sensors, default: all}
check:
  watch: {rain: $sensors}
  for_each: rain
  arm_when: not value
  when: value
  clear_for: 2h
  tell: notice
  message: It has begun to rain at {{ label }}.
example:
  alert: [{rain: {Roof: false}}, 1h, {rain: {Roof: true}}]
  message: It has begun to rain at Roof.
  quiet: [{rain: {Roof: false}}, 1h]
