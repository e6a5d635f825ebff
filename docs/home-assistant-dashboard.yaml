# Make a new dashboard, open its raw configuration editor, and paste this in. It needs no custom cards, and
# lists jobs and checks by itself. With another base_topic, replace heartbeat2mqtt throughout.
views:
  - title: Heartbeat
    type: sections
    max_columns: 2
    badges:
      - {type: entity, entity: binary_sensor.heartbeat2mqtt_connection, name: Bridge, color: green, show_name: true}
      - {type: entity, entity: binary_sensor.heartbeat2mqtt_problem, name: Health, show_name: true}
      - {type: entity, entity: binary_sensor.heartbeat2mqtt_config_problem, name: Configuration, show_name: true}
      - {type: entity, entity: sensor.heartbeat2mqtt_open_alerts, name: Open alerts, show_name: true}
      - {type: entity, entity: sensor.heartbeat2mqtt_tokens_today, name: Tokens today, show_name: true}
      - {type: entity, entity: binary_sensor.heartbeat2mqtt_budget_reached, name: Token budget, show_name: true}
    sections:
      - type: grid
        cards:
          - {type: heading, heading: Checks, icon: "mdi:heart-pulse"}
          - type: markdown
            content: |-
              {% if not is_state('binary_sensor.heartbeat2mqtt_connection', 'on') -%}
              <div><ha-alert alert-type="error"><b>The bridge is offline</b><br>Nothing is being checked.</ha-alert></div>
              {%- endif %}
              {% for problem in state_attr('binary_sensor.heartbeat2mqtt_problem', 'problems') or [] %}
              {%- if loop.first %}<div><ha-alert alert-type="error"><b>The bridge has a problem</b>{% endif -%}
              <br>{{ problem.message.split() | join(' ') | e }}{{ '</ha-alert></div>' if loop.last }}
              {%- endfor %}
              {#- Urgent alerts, other alerts, unknown, all clear, paused. #}
              {%- set list = namespace(checks=[]) %}
              {%- for problem in integration_entities('mqtt') | select('match', 'binary_sensor.heartbeat2mqtt_check_') %}
              {%- set stem = problem.removeprefix('binary_sensor.').removesuffix('_problem') %}
              {%- set rank = 4 if is_state('switch.' ~ stem ~ '_active', 'off')
                 else 0 if is_state(problem, 'on') and is_state_attr(problem, 'priority', 'urgent')
                 else {'on': 1, 'off': 3}.get(states(problem), 2) %}
              {%- set list.checks = list.checks + [(rank, problem, stem)] %}
              {%- endfor %}
              {% for rank, problem, stem in list.checks | sort %}
              {%- set page = '/config/devices/device/' ~ device_id(problem) %}
              <div><ha-alert alert-type="{{ ['error', 'warning', 'info', 'success', 'info'][rank] }}">
              {{- '<b>Urgent:</b> ' if rank == 0 }}<a href="{{ page }}">{{ device_name(problem) | e }}</a>
              {{- ' · muted' if state_attr(problem, 'muted') }}
              {%- if state_attr(problem, 'snoozed_until') %} · snoozed until {{ as_timestamp(state_attr(problem, 'snoozed_until')) | timestamp_custom('%a %H:%M') }}{% endif -%}
              <br>{{ 'Paused' if rank == 4 else states('sensor.' ~ stem ~ '_message') | e }}
              {%- if rank < 2 %}<br>
              {%- if state_attr(problem, 'alerts') | rejectattr('acknowledged') | list %}<a href="{{ page }}">Acknowledge or snooze</a>
              {%- else %}Acknowledged · <a href="{{ page }}">Snooze</a>{% endif %}{% endif %}</ha-alert></div>
              {% else %}
              No checks yet. Add some under `heartbeat:` in config.yaml.
              {% endfor %}
          - type: tile
            entity: button.heartbeat2mqtt_acknowledge
            name: Acknowledge all
            hide_state: true
            tap_action: &acknowledge
              action: perform-action
              perform_action: button.press
              target: {entity_id: button.heartbeat2mqtt_acknowledge}
            icon_tap_action: *acknowledge
            visibility:
              - {condition: numeric_state, entity: sensor.heartbeat2mqtt_open_alerts, above: 0}
          - {type: tile, entity: switch.heartbeat2mqtt_mute, name: Mute all but urgent}
          - {type: heading, heading: Latest notification, icon: "mdi:bell-ring-outline"}
          - type: markdown
            content: |-
              {% set note = 'event.heartbeat2mqtt_notification' %}
              {%- if state_attr(note, 'message') -%}
              <p><b>{{ (state_attr(note, 'title') or '') | e }}</b> · {{ as_timestamp(states(note)) | timestamp_custom('%a %H:%M') }}<br>
              {{- state_attr(note, 'message').split() | join(' ') | truncate(300) | e }}</p>
              {%- else %}Nothing yet.{% endif %}
      - type: grid
        cards:
          - {type: heading, heading: Jobs, icon: "mdi:calendar-sync"}
          - type: markdown
            content: |-
              {% for problem in integration_entities('mqtt') | select('match', 'binary_sensor.heartbeat2mqtt_job_') | sort %}
              {%- set stem = problem.removeprefix('binary_sensor.').removesuffix('_problem') %}
              {%- set next = as_timestamp(states('sensor.' ~ stem ~ '_next_run'), 0) %}
              <p><a href="/config/devices/device/{{ device_id(problem) }}">{{ device_name(problem) | e }}</a> ·
              {{ 'paused' if is_state('switch.' ~ stem ~ '_active', 'off')
                 else 'next ' ~ next | timestamp_custom('%a %d %b, %H:%M') if next else 'not scheduled' }}
              {%- set output = 'sensor.' ~ stem ~ '_last_output' %}
              {%- if is_state(problem, 'on') %}<br><b>Failed:</b> {{ (state_attr(problem, 'error') or '').split() | join(' ') | truncate(120) | e }}
              {%- elif state_attr(output, 'output') %}<br>{{ states(output) | truncate(120) | e }}{% endif %}</p>
              {% else %}
              No recurring jobs yet. Add some under `jobs:` in config.yaml.
              {% endfor %}
          - {type: heading, heading: Upcoming, icon: "mdi:calendar-clock"}
          - type: markdown
            content: |-
              {% for job in state_attr('sensor.heartbeat2mqtt_upcoming', 'jobs') or [] %}
              <p><b>{{ as_timestamp(job.next_run) | timestamp_custom('%a %d %b, %H:%M') }}</b> · {{ job.name | e }}</p>
              {% else %}
              No reminders or other one-time jobs.
              {% endfor %}
