title: Home Assistant's repairs
purpose: Tells you once of each repair that Home Assistant asks for.
offer: {use: 6, essential: true}
check:
  watch: {repairs: {homeassistant: repairs}}
  for_each: repairs
  when: value
  for: 1h  # many go away by themselves
  clear_for: 6h  # some are raised again only a while after a restart
  message: "Home Assistant has a repair for {{ label }}: {{ reason }}"
  priority: low
  group: 1h
  notify_resolved: false
example:
  alert: [{repairs: {repairs/hue: {value: true, label: Hue, reason: The bridge is too old}}}, 1h]
  message: "Home Assistant has a repair for Hue: The bridge is too old"
  quiet: [{repairs: {repairs/hue: true}}, 20m, {repairs: {repairs/hue: false}}, 3h]
