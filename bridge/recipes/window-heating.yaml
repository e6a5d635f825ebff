title: Open while heating
purpose: Tells you when a window or a door stays open while a thermostat heats.
needs: [open, heating]
offer: {use: 9}
inputs:
  sensors: {type: sensors, of: open, without: fridge door, label: The doors and windows, default: all}
  heating: {type: sensors, of: heating, label: The thermostats, default: all}
  for: {type: duration, label: For how long, default: 15m}
check:
  watch: {open: $sensors, heating: $heating}
  for_each: open
  when: [value, $heating]
  for: $for
  message: "{{ label }} is open, and the heating is on."
  group: 5m
  notify_resolved: false
example:
  alert: [{open: {Skylight: true}, heating: {Radiator: true}}, 15m]
  message: Skylight is open, and the heating is on.
  quiet: [{open: {Skylight: true}, heating: {Radiator: false}}, 1h]
