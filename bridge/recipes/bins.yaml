title: Bins
purpose: Tells you in the evening of all the bins that a calendar has for tomorrow.
inputs:
  calendar: {type: entity, domain: calendar, label: The calendar}
  schedule: {type: schedule, label: When, default: 0 19 * * *}
job:
  schedule: $schedule
  watch: {events: {calendar: $calendar, within: 2d}}
  when: events | selectattr('day', 'eq', 1) | list | length > 0
  message: "Collected tomorrow: {{ events | selectattr('day', 'eq', 1) | map(attribute='summary') | unique | join(', ') }}."
  failure_after: 1  # the next run may be too late
example:
  inputs: {calendar: calendar.bins}
  alert: [{events: [{summary: Glass, day: 0}, {summary: Paper, day: 1}, {summary: Organic, day: 1}]}, 7h]
  message: "Collected tomorrow: Paper, Organic."
  quiet: [{events: [{summary: Glass, day: 0}, {summary: Paper, day: 2}]}, 7h]
