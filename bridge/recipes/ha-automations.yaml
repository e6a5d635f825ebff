title: Home Assistant's automations
purpose: Tells you of each automation whose last run failed, unless it soon works again.
offer: {use: 6, essential: true}
inputs:
  for: {type: duration, label: For how long, default: 1h}
check:
  watch: {automations: {homeassistant: automations}}
  for_each: automations
  when: value
  for: $for
  clear_for: 1d  # one that fails now and then is told of once
  message: "The automation {{ label }} has failed: {{ reason }}"
  priority: low
  group: 1h
  notify_resolved: false
example:
  alert: [{automations: {automations/automation.porch: {value: true, label: Porch, reason: Timeout}}}, 1h]
  message: "The automation Porch has failed: Timeout"
  quiet:
    - {automations: {automations/automation.porch: true}}
    - 10m
    - {automations: {automations/automation.porch: false}}
    - 3h
