title: Lock used
purpose: Tells you each time that a lock is unlocked.
needs: unlocked
inputs:
  sensors: {type: sensors, of: unlocked, label: The locks, default: all}
  hours: {type: hours, label: Only at these hours, optional: true}
check:
  name: $sensors unlocked
  watch: {locks: $sensors}
  for_each: locks
  when: [value, "not before(value, '1s')", $hours]
  tell: notice
  message: "{{ label }} was unlocked."
example:
  alert: [{locks: {Front door: false}}, 1m, {locks: {Front door: true}}]
  message: Front door was unlocked.
  quiet: [{locks: {Front door: true}}, 1h, {locks: {Front door: false}}, 1h]
