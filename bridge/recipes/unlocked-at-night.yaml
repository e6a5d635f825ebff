title: Unlocked at bedtime
purpose: Tells you of a lock that is still unlocked at bedtime, and offers to lock it.
needs: unlocked
offer: {use: 5}
inputs:
  sensors: {type: sensors, of: unlocked, domain: lock, label: The locks, default: all}
  hours: {type: hours, label: The night, default: 22:30-06:00}
  for: {type: duration, label: For how long, default: 5m}
check:
  watch: {locks: $sensors}
  for_each: locks
  when: [value, $hours]
  for: $for
  clear_for: 0s
  message: "{{ label }} is still unlocked."
  notify_resolved: false
  buttons:
    if: $member_entity
    then: [{title: Lock it, run: {action: {action: lock.lock, data: {entity_id: $member_entity}}}}]
example:
  alert: [{locks: {Front door: true}}, 11h]
  message: Front door is still unlocked.
  quiet: [{locks: {Front door: true}}, 10h, {locks: {Front door: false}}, 3h]
