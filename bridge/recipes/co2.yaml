title: Stale air
purpose: Tells you when a room needs airing, by its CO2.
offer: {use: 6, for: air}
inputs:
  sensors: {type: sensors, of: co2, label: The sensors, default: all}
  limit: {type: number, label: The limit, default: 1400, min: 0}
  clear: {type: number, label: The alert ends below, default: 1000, follows: limit, min: 0}
  for: {type: duration, label: For how long, default: 15m}
check:
  name: $sensors stale air
  watch: {co2: $sensors}
  for_each: co2
  when: value > $limit
  clear_when: value < $clear
  for: $for
  message: "The air at {{ label }} is stale: {{ value }} ppm of CO2."
  notify_resolved: false
example:
  alert: [{co2: {Office: 1600}}, 15m]
  message: "The air at Office is stale: 1600 ppm of CO2."
  quiet: [{co2: {Office: 900}}, 1h]
