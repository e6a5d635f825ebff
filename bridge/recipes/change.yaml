title: A change
purpose: Tells you each time that a value changes, such as your IP address, a mode or a count of parcels.
inputs:
  sensors: {type: sensors, label: The sensors}
  from: {type: texts, label: Only from one of, optional: true}
  to: {type: texts, label: Only to one of, optional: true}
  hours: {type: hours, label: Only at these hours, optional: true}
check:
  name: $sensors changed
  watch: {sensors: $sensors}
  for_each: sensors
  when: ["value != before(value, '1s')", "before(value, '1s') in $from", value in $to, $hours]
  tell: notice
  message: "{{ label }} has changed to {{ with_unit(value) }}."
example:
  inputs: {sensors: sensor.ip}
  alert: [{sensors: 192.0.2.1}, 1h, {sensors: 192.0.2.7}]
  message: sensor.ip has changed to 192.0.2.7.
  quiet: [{sensors: 192.0.2.1}, 1h, {sensors: 192.0.2.1}, 1h]
