title: Updates
purpose: Tells you once a week, in one message, which updates are waiting.
needs: update
offer: {use: 13}
inputs:
  days: {type: days, label: On these days, default: saturday}
  hours: {type: hours, label: At these hours, default: 10:00-12:00}
check:
  watch: {updates: {type: update}}
  when: [$days, $hours, true in updates.values()]
  clear_for: 12h  # installing some of them brings no second message
  tell: notice
  message:
    - "These updates are waiting:"
    - "{% for id, waits in updates.items() if waits %}{{ label_of(updates)[id] }}\n{% endfor %}"
  priority: low
example:
  inputs: {days: tuesday}
  alert: [{updates: {Core: true, Lamp: false, Plug: true}}, 22h]
  message: "These updates are waiting:\nCore\nPlug"
  quiet: [{updates: {Core: true}}, 20h, {updates: {Core: false}}, 8h]
