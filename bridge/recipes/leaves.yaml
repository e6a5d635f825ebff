title: Departures
purpose: Tells you when someone has left home.
needs: home
offer: {use: 5}
inputs:
  sensors: {type: sensors, of: home, label: The people, default: all}
  for: {type: duration, label: For how long, default: 2m}
check:
  name: $sensors leaves
  watch: {people: $sensors}
  for_each: people
  arm_when: value
  when: not value
  for: $for
  clear_for: 0s
  tell: notice
  message: "{{ label }} has left home."
example:
  alert: [{people: {Anna: true}}, 1h, {people: {Anna: false}}, 2m]
  message: Anna has left home.
  quiet: [{people: {Anna: false}}, 1h, {people: {Anna: true}}, 1h, {people: {Anna: false}}, 1m, {people: {Anna: true}}, 1h]
