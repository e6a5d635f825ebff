blueprint:
  name: "heartbeat2mqtt: notifications in Home Assistant"
  description: >-
    Shows what is delivered to `homeassistant`, and the agent's replies, under Notifications in the sidebar.
    A reminder replaces its card, and the card goes when the alert resolves.
  domain: automation
  input:
    notifications:
      name: Bridge
      description: The Notification entity of the bridge.
      default: event.heartbeat2mqtt_notification
      selector:
        entity:
          filter:
            integration: mqtt
            domain: event
    channels:
      name: Channels
      description: Add `default` to also see the jobs and checks that have no `deliver`.
      default: [homeassistant]
      selector:
        text:
          multiple: true

mode: queued
max: 1000

variables:
  channels: !input channels

triggers:
  - trigger: event.received
    target:
      entity_id: !input notifications
    options:
      event_type: [message, notice, alert, reminder, resolved, failure, recovery, reply]

conditions:
  - "{{ trigger.to_state.attributes.channel in channels }}"

actions:
  - if: "{{ trigger.to_state.attributes.kind == 'resolved' }}"
    then:
      - action: persistent_notification.dismiss
        data:
          notification_id: "{{ trigger.to_state.attributes.base_topic }}/{{ trigger.to_state.attributes.tag }}"
    else:
      - action: persistent_notification.create
        # One template for all of the data keeps a message such as "1.50" or "None" a text.
        data: >-
          {% set note = trigger.to_state.attributes %}
          {# Cards are Markdown. An image in a model's text would be fetched from wherever it points. #}
          {% set message = note.message | replace('![', '! [') | regex_replace('<(?=img)', '< ', ignorecase=true) %}
          {{ {'notification_id': note.base_topic ~ '/' ~ note.tag,
              'title': note.title or note.base_topic, 'message': message} }}
