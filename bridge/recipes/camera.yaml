title: A camera saw something
purpose: Tells you when a camera's sensor for people, cars or parcels turns on, with the picture if you name the camera.
inputs:
  sensors: {type: sensors, label: The sensors}
  image: {type: entity, domain: [camera, image], label: The camera whose picture goes along, optional: true}
  hours: {type: hours, label: Only at these hours, optional: true}
  nobody_home: {type: boolean, label: Only while nobody is home, optional: true}
  pause: {type: duration, label: How long it is then quiet, default: 2m}
check:
  name: $sensors
  watch: {seen: $sensors, people: {if: $nobody_home, then: {type: home}}}
  for_each: seen
  when: [value, $hours, {if: $nobody_home, then: not (true in people.values())}]
  clear_for: $pause
  tell: notice
  message: "{{ label }}: something was detected."
  image: $image
example:
  inputs: {sensors: binary_sensor.drive_person}
  alert: [{seen: "off"}, 1m, {seen: "on"}]
  message: "binary_sensor.drive_person: something was detected."
  quiet: [{seen: "off"}, 1h]
