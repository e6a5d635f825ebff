title: Unavailable
purpose: Tells you when an entity of Home Assistant stays unavailable.
inputs:
  sensors: {type: sensors, label: The entities}
  for: {type: duration, label: For how long, default: 10m}
check:
  name: $sensors unavailable
  watch: {sensors: $sensors}
  for_each: sensors
  when: value is unavailable
  for: $for
  message: "{{ label }} is unavailable."
  group: 10m
example:
  inputs: {sensors: media_player.tv}
  alert: [{sensors: unavailable}, 10m]
  message: media_player.tv is unavailable.
  quiet: [{sensors: unavailable}, 5m, {sensors: idle}, 1h]
