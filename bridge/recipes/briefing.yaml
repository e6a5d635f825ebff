title: Briefing
purpose: Sends you the weather ahead, today's events and what is still to do. It needs no model.
inputs:
  weather: {type: entity, domain: weather, label: The weather}
  calendar: {type: entity, domain: calendar, label: A calendar, optional: true}
  list: {type: entity, domain: todo, label: A to-do list, optional: true}
  schedule: {type: schedule, label: When, default: 0 7 * * *}
job:
  schedule: $schedule
  watch:
    forecasts: {forecast: $weather, within: 12h}
    events: {if: $calendar, then: {calendar: $calendar, within: 1d}}
    items: {todo: $list}
  # A part that cannot be fetched is named, and does not cost the others.
  message:
    - >-
      {% if forecasts is undefined %}The forecast is not known.{% else %}The next 12 hours bring
      {{ forecasts | map(attribute='templow') | min | round | int }} to {{ forecasts | map(attribute='temperature') | max | round | int }}
      $temperature_unit.{% if forecasts | selectattr('condition', 'in', ['rainy', 'pouring', 'lightning-rainy', 'hail',
      'snowy', 'snowy-rainy']) | list %} Rain or snow is forecast.{% endif %}{% endif %}
    - if: $calendar
      then: >-
        {% if events is undefined %}The calendar is not known.{% else %}{% for event in events if event.day < 1 %}{%
        if not loop.first %}, {% endif %}{% if not event.all_day %}{{ timestamp_custom(event.start, '%H:%M') }} {%
        endif %}{{ event.summary }}{% else %}Nothing is in the calendar today.{% endfor %}{% endif %}
    - if: $list
      then: >-
        {% if items is undefined %}The to-do list is not known.{% elif items %}Still on the list:
        {{ items | map(attribute='summary') | join(', ') }}.{% endif %}
example:
  inputs: {weather: weather.home, calendar: calendar.family, list: todo.chores}
  alert:
    - forecasts: [{condition: cloudy, templow: 2, temperature: 2}, {condition: rainy, templow: 8, temperature: 8}]
      events:
        - {summary: Holiday, day: 0, all_day: true}
        - {summary: Dentist, day: 0, all_day: false, start: "2027-01-05T09:30:00+00:00"}
        - {summary: Tomorrow, day: 1, all_day: true}
      items: [{summary: Milk}]
    - 19h
  message: "The next 12 hours bring 2 to 8 °C. Rain or snow is forecast.\nHoliday, 09:30 Dentist\nStill on the list: Milk."
  quiet: [{forecasts: [{condition: cloudy, templow: 2, temperature: 2}]}, 18h]
