title: Damp
purpose: Tells you when a room has been damp for hours.
offer: {use: 6, for: damp place}
inputs:
  sensors: {type: sensors, of: humidity, label: The hygrometers}
  limit: {type: number, label: The limit, default: 70, min: 0, max: 100}
  clear: {type: number, label: The alert ends below, default: 65, follows: limit, min: 0, max: 100}
  for: {type: duration, label: For how long, default: 6h}
check:
  name: $sensors damp
  watch: {humidity: $sensors}
  for_each: humidity
  when: value > $limit
  clear_when: value < $clear
  for: $for
  clear_for: 1h
  message: "It has been damp at {{ label }} for hours: {{ value }} %."
  priority: low
example:
  inputs: {sensors: Cellar}
  alert: [{humidity: 80}, 6h]
  message: "It has been damp at Cellar for hours: 80 %."
  quiet: [{humidity: 90}, 1h, {humidity: 60}, 8h]
