title: Arrivals
purpose: Tells you when someone comes home.
needs: home
offer: {use: 15}
inputs:
  sensors: {type: sensors, of: home, label: The people, default: all}
  away: {type: duration, label: After being away for, default: 2m}
check:
  name: $sensors arrives
  watch: {people: $sensors}
  for_each: people
  arm_when: since(value, 'on') > $away
  when: value
  clear_for: 5m  # a phone drops off the Wi-Fi now and then
  tell: notice
  message: "{{ label }} has come home."
example:
  alert: [{people: {Anna: false}}, 1h, {people: {Anna: true}}]
  message: Anna has come home.
  quiet: [{people: {Anna: true}}, 1h, {people: {Anna: false}}, 1m, {people: {Anna: true}}, 1h]
