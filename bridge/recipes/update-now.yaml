title: Each update
purpose: Tells you of each update as soon as it is waiting.
needs: update
inputs:
  sensors: {type: sensors, of: update, label: The devices and programs, default: all}
check:
  name: $sensors update
  watch: {updates: $sensors}
  for_each: updates
  when: value
  message: An update is waiting for {{ label }}.
  priority: low
  group: 1h
  notify_resolved: false
example:
  alert: [{updates: {Core: true}}]
  message: An update is waiting for Core.
  quiet: [{updates: {Core: false}}, 1h]
