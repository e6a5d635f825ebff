blueprint:
  name: "heartbeat2mqtt: the bridge is offline"
  description: >-
    A bridge that has stopped cannot say so itself. This shows a card under Notifications in the sidebar, and runs
    your actions, when the bridge or its broker has been away for a while. The card goes when the bridge is back.
  domain: automation
  input:
    connection:
      name: Bridge
      description: The Connection entity of the bridge.
      default: binary_sensor.heartbeat2mqtt_connection
      selector:
        entity:
          filter:
            integration: mqtt
            domain: binary_sensor
            device_class: connectivity
    after:
      name: After
      description: A shorter absence, such as a restart, is not told.
      default: {minutes: 2}
      selector:
        duration:
    offline:
      name: When it is offline
      description: Such as a notification on your phone. The text is in `message`.
      default: []
      selector:
        action:
    online:
      name: When it is back
      default: []
      selector:
        action:

# One run lasts for the whole absence, so that it is told once.
mode: single
max_exceeded: silent

variables:
  connection: !input connection

triggers:
  - trigger: state
    entity_id: !input connection
  # The bridge may be gone already when this automation begins to listen.
  - trigger: homeassistant
    event: start
  - trigger: time_pattern
    minutes: "*"

conditions:
  # The entity is `unavailable` while Home Assistant has no broker.
  - "{{ not is_state(connection, 'on') }}"

actions:
  - wait_template: "{{ is_state(connection, 'on') }}"
    timeout: !input after
  - condition: "{{ not wait.completed }}"
  - variables:
      message: heartbeat2mqtt is offline. Its checks and jobs cannot reach you until it is back.
  - action: persistent_notification.create
    data:
      notification_id: "{{ connection }}"
      title: heartbeat2mqtt
      message: "{{ message }}"
  # Side by side, so that an action that fails does not end the run, which would tell it again.
  - parallel:
      - sequence: !input offline
      - sequence:
          - wait_template: "{{ is_state(connection, 'on') }}"
          - action: persistent_notification.dismiss
            data:
              notification_id: "{{ connection }}"
          - sequence: !input online
