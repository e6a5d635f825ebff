title: Unlocked while nobody is home
purpose: Tells you of a lock that is unlocked when the last person has left, and offers to lock it.
needs: [unlocked, home]
offer: {use: 10}
inputs:
  sensors: {type: sensors, of: unlocked, domain: lock, label: The locks, default: all}
  people: {type: sensors, of: home, label: The people who count, default: all}
  for: {type: duration, label: For how long, optional: true}
check:
  watch: {locks: $sensors, people: $people}
  for_each: locks
  when: [value, not $people]
  for: $for
  clear_for: 0s
  message: "{{ label }} is unlocked, and nobody is home."
  notify_resolved: false
  buttons:
    if: $member_entity
    then: [{title: Lock it, run: {action: {action: lock.lock, data: {entity_id: $member_entity}}}}]
example:
  alert: [{locks: {Front door: true}, people: {Anna: true}}, 1h, {people: {Anna: false}}]
  message: Front door is unlocked, and nobody is home.
  quiet: [{locks: {Front door: true}, people: {Anna: true}}, 1h, {locks: {Front door: false}}, {people: {Anna: false}}, 1h]
