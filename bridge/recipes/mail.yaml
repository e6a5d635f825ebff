title: Mail
purpose: Tells you when the sensor in a letter box or a parcel box is set off.
inputs:
  sensors: {type: sensors, label: The sensors}
  pause: {type: duration, label: How long it is then quiet, default: 1h}
check:
  watch: {box: $sensors}
  for_each: box
  arm_when: not value
  when: value
  clear_for: $pause
  tell: notice
  message: Something may have come at {{ label }}.
example:
  inputs: {sensors: binary_sensor.letter_box}
  alert: [{box: "off"}, 1h, {box: "on"}]
  message: Something may have come at binary_sensor.letter_box.
  quiet: [{box: "off"}, 1h]
