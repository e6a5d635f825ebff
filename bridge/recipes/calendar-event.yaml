title: Calendar event
purpose: Tells you a while before each event of a calendar, such as when it is time to leave. It leaves out those that last all day.
inputs:
  calendar: {type: entity, domain: calendar, label: The calendar}
  before: {type: duration, label: How long before, default: 30m}
check:
  watch: {events: {calendar: $calendar, within: $before}}
  when: events | rejectattr('started') | rejectattr('all_day') | list | length > 0
  tell: each
  # The one that has just come into view is the last.
  key: "{% set last = events | rejectattr('all_day') | list | last %}{{ last.start }} {{ last.summary }}"
  message: >-
    {% for event in events if not (event.started or event.all_day) %}{{ timestamp_custom(event.start, '%H:%M') }}
    {{ event.summary }}{% if event.location %} ({{ event.location }}){% endif %}{{ '\n' }}{% endfor %}
example:
  inputs: {calendar: calendar.family}
  alert:
    - 1m
    - events: [{summary: Dentist, start: "2027-01-04T12:30:00+00:00", all_day: false, started: false, location: Town}]
  message: 12:30 Dentist (Town)
  quiet: [1m, {events: [{summary: Holiday, start: "2027-01-04", all_day: true, started: true, location: ""}]}, 1h]
