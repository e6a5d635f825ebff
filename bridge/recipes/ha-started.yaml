title: Home Assistant started
purpose: Tells you each time that Home Assistant has started. That it stays away is told without this.
check:
  watch: {started: {event: homeassistant_started}}
  when: started == {}  # the event has no data
  tell: each
  message: Home Assistant has started.
  priority: low
example:
  alert: [1m, {started: {}}]
  message: Home Assistant has started.
  quiet: [1d]
