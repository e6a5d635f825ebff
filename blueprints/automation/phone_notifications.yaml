blueprint:
  name: "heartbeat2mqtt: notifications on a phone"
  description: >-
    Sends the bridge's notifications to the Home Assistant companion app. An alert has Acknowledge and
    Snooze buttons, a reminder replaces its card, and the card goes when the alert resolves.
    Urgent notifications ring through Do Not Disturb. It leaves out a channel with `phones`, which does all that itself.
  domain: automation
  input:
    phones:
      name: Phones
      selector:
        device:
          multiple: true
          filter:
            integration: mobile_app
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
      description: A job or check with no `deliver` uses the channel `default`.
      default: [default]
      selector:
        text:
          multiple: true
    snooze_hours:
      name: Snooze for
      default: 4
      selector:
        number:
          min: 1
          max: 168
          unit_of_measurement: hours
          mode: box

mode: queued
max: 10000

variables:
  phones: !input phones
  notifications: !input notifications
  channels: !input channels
  snooze_hours: !input snooze_hours
  # A button carries its whole request behind this mark, so it still works after a restart.
  mark: "{{ this.entity_id }}|"

triggers:
  - id: notification
    trigger: event.received
    target:
      entity_id: !input notifications
    options:
      event_type: [message, notice, alert, reminder, resolved, failure, recovery, reply]
  - id: button
    trigger: event
    event_type: mobile_app_notification_action
  - id: phone
    trigger: event
    event_type: heartbeat2mqtt_push

conditions:
  - >-
    {% if trigger.id == 'notification' %}
      {{ trigger.to_state.attributes.channel in channels and not trigger.to_state.attributes.get('pushed') }}
    {% elif trigger.id == 'phone' %}
      {{ trigger.event.data.get('automation') == this.entity_id }}
    {% else %}
      {{ (trigger.event.data.action | default('') | string).startswith(mark) }}
    {% endif %}

actions:
  - if:
      - condition: trigger
        id: button
    then:
      - variables:
          button: "{{ trigger.event.data.action[mark | length:] | from_json }}"
      - condition: "{{ button.request in ['check/ack', 'check/snooze', 'job/ack', 'job/done'] }}"
      - action: mqtt.publish
        data:
          topic: "{{ state_attr(notifications, 'base_topic') }}/bridge/request/{{ button.request }}"
          payload: >-
            {% set user = trigger.event.context.user_id %}
            {% set people = states.person | selectattr('attributes.user_id', 'defined') %}
            {% set names = people | selectattr('attributes.user_id', 'eq', user) | map(attribute='name') | list %}
            {{ dict(button.body, by=(names + ['a phone'])[0][:100]) | to_json }}
          qos: 1
  - if:
      - condition: trigger
        id: phone
    then:
      - action: "notify.mobile_app_{{ device_attr(trigger.event.data.phone, 'name') | string | slugify }}"
        data: "{{ trigger.event.data.push }}"
  - if:
      - condition: trigger
        id: notification
    then:
      # A phone that was removed ends the run, in spite of `continue_on_error`. So each phone gets a run of its own.
      - repeat:
          for_each: "{{ phones }}"
          sequence:
            - event: heartbeat2mqtt_push
              event_data:
                automation: "{{ this.entity_id }}"
                phone: "{{ repeat.item }}"
                # One template for all of the data keeps a message such as "1.50" or "None" a text.
                push: >-
                  {% set note = trigger.to_state.attributes %}
                  {# iOS takes 64 bytes of tag. #}
                  {% set tag = note.tag if note.tag.encode() | length <= 64 else note.tag | md5 %}
                  {% set keys = note.get('keys') or [] %}
                  {# A push holds 4 KB, and each button names its keys. Past that, it is for the whole check. #}
                  {% set alert = dict(id=note.check, keys=keys) if keys and (keys | to_json).encode() | length <= 700
                     else dict(id=note.check, key=note.key) if note.key else dict(id=note.check) %}
                  {% if note.check and note.kind in ['alert', 'reminder'] %}
                    {% set buttons = [
                      {'title': 'Acknowledge', 'action': mark ~ dict(request='check/ack', body=alert) | to_json},
                      {'title': 'Snooze ' ~ snooze_hours | int ~ 'h', 'action': mark ~ dict(
                        request='check/snooze', body=dict(alert, **{'for': snooze_hours | int ~ 'h'})) | to_json},
                    ] %}
                  {% elif not note.check and note.get('awaits_ack') %}
                    {% set buttons = [
                      {'title': 'Done', 'action': mark ~ dict(request='job/done', body={'id': note.job}) | to_json},
                    ] %}
                  {% endif %}
                  {# `ttl` is in milliseconds. With none, a push waits four weeks for a phone that is offline. #}
                  {% set urgency = {
                    'urgent': {'priority': 'high', 'channel': 'alarm_stream', 'push': {
                      'interruption-level': 'critical', 'sound': {'name': 'default', 'critical': 1, 'volume': 1.0}}},
                    'normal': {'ttl': 86400000, 'priority': 'high'},
                    'low': {'push': {'interruption-level': 'passive'}},
                  }[note.priority] %}
                  {% if note.kind == 'resolved' and not note.get('was_held') %}
                    {{ {'message': 'clear_notification', 'data': {'tag': tag}} }}
                  {% else %}
                    {{ {'title': note.title or note.base_topic, 'message': note.message | truncate(1000, true, '…', 0),
                        'data': dict(urgency, tag=tag, actions=buttons | default([]))} }}
                  {% endif %}
