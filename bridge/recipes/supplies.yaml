title: Supplies
purpose: Tells you when ink, salt, a filter, a tank or a plant's water is running out.
needs: supply
offer: {use: 13}
inputs:
  sensors: {type: sensors, of: supply, label: The supplies, default: all}
  limit: {type: number, label: The limit in %, default: 15, min: 0, max: 85}
  clear: {type: number, label: The alert ends above, default: 25, follows: limit, min: 0, max: 100}
  for: {type: duration, label: For how long, default: 10m}
check:
  name: $sensors running out
  watch: {supply: $sensors}
  for_each: supply
  when: value < $limit
  clear_when: value > $clear
  for: $for
  message: "{{ label }} is running out: {{ value }} % is left."
  priority: low
  group: 1h
  notify_resolved: false
example:
  alert: [{supply: {Black toner: 8}}, 10m]
  message: "Black toner is running out: 8 % is left."
  quiet: [{supply: {Black toner: 40}}, 1h]
