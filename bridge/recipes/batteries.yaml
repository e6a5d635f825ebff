title: Batteries
purpose: Tells you of each battery that you must soon replace or charge.
needs: battery_low
offer: {use: 12, essential: true}
inputs:
  sensors: {type: sensors, of: battery_low, label: The devices, default: all}
check:
  watch: {sensors: $sensors}
  for_each: sensors
  when: value
  for: 10m  # a battery sags in the cold and under load
  clear_for: 1h
  message: The battery of {{ label }} is low.{% if battery_type %} It takes {{ battery_type }}.{% endif %}
  priority: low
  group: 1h
  remind: 7d
  notify_resolved: false
example:
  alert: [{sensors: {Sink: true}}, 10m]
  message: The battery of Sink is low.
  quiet: [{sensors: {Sink: true}}, 5m, {sensors: {Sink: false}}, 1h]
