title: Frost
purpose: Tells you when it is about to freeze at a thermometer.
offer: {use: 6, for: cold place}
inputs:
  sensors: {type: sensors, of: temperature, label: The thermometers}
  limit: {type: number, label: The limit, default: {°C: 3, °F: 37}}
  clear: {type: number, label: The alert ends above, default: {°C: 6, °F: 43}, follows: limit}
  for: {type: duration, label: For how long, default: 15m}
check:
  name: $sensors frost
  watch: {temperature: $sensors}
  for_each: temperature
  when: value < $limit
  clear_when: value > $clear
  for: $for
  message: "Frost is near at {{ label }}: {{ value }} $temperature_unit."
  notify_resolved: false
example:
  inputs: {sensors: Greenhouse}
  alert: [{temperature: 2}, 15m]
  message: "Frost is near at Greenhouse: 2 °C."
  quiet: [{temperature: 5}, 1h]
