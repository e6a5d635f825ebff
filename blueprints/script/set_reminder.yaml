blueprint:
  name: "heartbeat2mqtt: set a reminder"
  description: >-
    Adds a reminder that survives restarts, and returns its `id` and `next_run`, or `error` with the cause.
    Expose the script to Assist to set reminders by voice.
  domain: script
  input:
    deliver:
      name: Deliver to
      description: A channel, such as `default`, `homeassistant` or `telegram:12345`.
      default: default
      selector:
        text:
    base_topic:
      name: Base topic
      description: As in the bridge's config.yaml.
      default: heartbeat2mqtt
      selector:
        text:

description: Sets a reminder for later, once or recurring, and returns when it is due.
icon: mdi:reminder
mode: parallel

variables:
  deliver: !input deliver

fields:
  message:
    name: Message
    description: What to tell the user when the time comes.
    required: true
    selector:
      text:
  when:
    name: When
    description: >-
      A delay such as "20m" or "2h30m", a local date and time such as "2027-01-15 09:00",
      an interval such as "every 2h", or a cron expression such as "0 19 * * sun".
    required: true
    selector:
      text:

sequence:
  - variables:
      base_topic: !input base_topic
      transaction: "ha-{{ context.id }}-{{ now().timestamp() }}"
  - parallel:
      - sequence:
          # The answer can come at once, so the other branch must be listening first.
          - delay: 0.5
          - action: mqtt.publish
            data:
              topic: "{{ base_topic }}/bridge/request/job/add"
              payload: >-
                {{ {'name': message | string | truncate(60), 'message': message | string, 'schedule': when | string,
                    'deliver': deliver, 'transaction': transaction} | to_json }}
              qos: 1
      - sequence:
          - wait_for_trigger:
              - trigger: mqtt
                topic: "{{ base_topic }}/bridge/response/job/add"
                value_template: "{{ value_json.transaction | default('') }}"
                payload: "{{ transaction }}"
                qos: 1
            timeout:
              seconds: 15
          - variables:
              response: >-
                {% set reply = wait.trigger.payload_json if wait.trigger else {'error': 'The bridge did not answer.'} %}
                {{ {'id': reply.data.id, 'next_run': reply.data.next_run} if reply.get('status') == 'ok' else {'error': reply.error} }}
          - stop: Answered
            response_variable: response
