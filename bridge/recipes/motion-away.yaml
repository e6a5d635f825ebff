title: Motion while nobody is home
purpose: Tells you when motion begins while nobody is home.
needs: [motion, home]
offer: {use: 10}
inputs:
  sensors: {type: sensors, of: motion, label: The motion sensors, default: all}
  people: {type: sensors, of: home, label: The people who count, default: all}
  image: {type: entity, domain: [camera, image], label: The camera whose picture goes along, optional: true}
check:
  watch: {motion: $sensors, people: $people}
  for_each: motion
  when: [value, "not before(value, '1s')", not $people]  # a sensor may still show the last person to leave
  clear_for: 10m
  tell: notice
  message: There is motion at {{ label }}, and nobody is home.
  image: $image
  group: 5m
example:
  alert: [{motion: {Hall: false}, people: {Anna: false}}, 1h, {motion: {Hall: true}}]
  message: There is motion at Hall, and nobody is home.
  quiet: [{motion: {Hall: false}, people: {Anna: true}}, 1h, {motion: {Hall: true}}, 1m, {people: {Anna: false}}, 1h]
