blueprint:
  name: "heartbeat2mqtt: act on a check's alert"
  description: >-
    Runs your actions once for each alert of a check, whatever its channels and quiet hours.
    They can use `alert.message`, `alert.key` and `alert.since`.
  domain: automation
  input:
    problem:
      name: Check
      description: The Status entity of the check.
      selector:
        entity:
          filter:
            integration: mqtt
            domain: binary_sensor
            device_class: problem
    opened:
      name: When an alert opens
      default: []
      selector:
        action:
    resolved:
      name: When an alert resolves
      default: []
      selector:
        action:

mode: queued
max: 1000

variables:
  before: "{{ trigger.from_state.attributes.get('alerts') if trigger.from_state | default(none) else none }}"
  after: "{{ trigger.to_state.attributes.get('alerts') if trigger.to_state | default(none) else none }}"
  # After a restart of either side there is no `before`, so the alerts that are new are those that opened since
  # this automation last ran. The two seconds allow for two hosts' clocks.
  new_alerts: >-
    {% set last_ran = as_timestamp(this.attributes.last_triggered, 0) + 2 %}
    {% set found = namespace(alerts=[]) %}
    {% for alert in after or [] %}
      {% if (as_timestamp(alert.since) > last_ran if before is none
             else alert.key not in before | map(attribute='key') | list) %}
        {% set found.alerts = found.alerts + [alert] %}
      {% endif %}
    {% endfor %}
    {{ found.alerts }}
  gone_alerts: >-
    {{ [] if after is none else (before or []) | rejectattr('key', 'in', after | map(attribute='key') | list) | list }}

triggers:
  - trigger: state
    entity_id: !input problem

conditions:
  - "{{ (new_alerts + gone_alerts) | length > 0 }}"

actions:
  - repeat:
      for_each: "{{ new_alerts }}"
      sequence:
        - variables:
            alert: "{{ repeat.item }}"
        - sequence: !input opened
  - repeat:
      for_each: "{{ gone_alerts }}"
      sequence:
        - variables:
            alert: "{{ repeat.item }}"
        - sequence: !input resolved
