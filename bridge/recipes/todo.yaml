title: To do
purpose: Sends you the open items of a to-do list at a time, if it has any.
inputs:
  list: {type: entity, domain: todo, label: The list}
  schedule: {type: schedule, label: When, default: 0 17 * * *}
job:
  schedule: $schedule
  watch: {items: {todo: $list}}
  when: items | length > 0
  message: "Still on the list: {{ items | map(attribute='summary') | join(', ') }}."
  failure_after: 1  # the next run may be too late
example:
  inputs: {list: todo.shopping}
  alert: [{items: [{summary: Milk}, {summary: Eggs}]}, 5h]
  message: "Still on the list: Milk, Eggs."
  quiet: [{items: []}, 5h]
