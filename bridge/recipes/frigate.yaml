title: Frigate
purpose: Tells you once of each person, or other object, that Frigate has seen.
inputs:
  objects: {type: texts, label: The objects, default: [person]}
  cameras: {type: texts, label: Only these cameras, optional: true}
  hours: {type: hours, label: Only at these hours, optional: true}
  image: {type: entity, domain: [camera, image], label: The camera whose picture goes along, optional: true}
check:
  watch:
    event: {topic: frigate/events, field: after, availability: frigate/available}
  when: [event.label in $objects, event.camera in $cameras, not event.false_positive, $hours]
  tell: each
  key: "{{ event.id }}"
  message: "The camera {{ event.camera }} has seen: {{ event.label }}."
  image: $image
example:
  alert: [1m, {event: {id: a, label: person, camera: drive, false_positive: false}}]
  message: "The camera drive has seen: person."
  quiet: [1m, {event: {id: a, label: cat, camera: drive, false_positive: false}}, 1h]
