title: Offline devices
purpose: Tells you of each device that has gone offline.
needs: online
offer: {use: 11, essential: true}
inputs:
  sensors: {type: sensors, of: online, label: The devices, default: all}
  for: {type: duration, label: For how long, default: 10m}  # outlasts a restart or an update
check:
  watch: {sensors: $sensors}
  for_each: sensors
  when: not value
  for: $for
  clear_for: 10m
  message: "{{ label }} is offline."
  group: 10m
  remind: 3d
example:
  alert: [{sensors: {Sink: false}}, 10m]
  message: Sink is offline.
  quiet: [{sensors: {Sink: false}}, 5m, {sensors: {Sink: true}}, 1h]
