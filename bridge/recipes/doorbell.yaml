title: Doorbell
purpose: Tells you each time that the doorbell rings, with the picture of its own camera or of one that you name.
needs: doorbell
offer: {use: 11}
inputs:
  sensors: {type: sensors, of: doorbell, label: The doorbells, default: all}
  image: {type: entity, domain: [camera, image], label: The camera whose picture goes along, optional: true}
check:
  watch: {bells: $sensors}
  for_each: bells
  when: value
  tell: each
  message: "{{ label }} is ringing."
  image: {if: $image, then: $image, else: $member_camera}
example:
  alert: [{bells: {Front door: false}}, 1m, {bells: {Front door: true}}]
  message: Front door is ringing.
  quiet: [{bells: {Front door: false}}, 1h]
