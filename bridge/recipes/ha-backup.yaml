title: Home Assistant's backup
purpose: Tells you when automatic backups are scheduled, but none has been made for eight days.
offer: {use: 3, essential: true}
check:
  watch: {backups: {homeassistant: backup}}
  for_each: backups
  when: value
  message: Home Assistant's backup is overdue. {{ reason }}
  remind: 7d
example:
  alert: [{backups: {backup/automatic: {value: true, reason: The last one is from 2026-12-20.}}}, 1m]
  message: Home Assistant's backup is overdue. The last one is from 2026-12-20.
  quiet: [{backups: {backup/automatic: false}}, 1d]
