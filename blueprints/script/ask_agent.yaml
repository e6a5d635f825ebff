blueprint:
  name: "heartbeat2mqtt: ask the agent"
  description: >-
    Puts a question to the bridge's agent and returns `answer`, or `error` with the cause.
    Expose the script to Assist to ask by voice.
  domain: script
  input:
    base_topic:
      name: Base topic
      description: As in the bridge's config.yaml.
      default: heartbeat2mqtt
      selector:
        text:
    patience:
      name: Wait at most
      default: 120
      selector:
        number:
          min: 1
          max: 600
          unit_of_measurement: seconds
          mode: box

description: Asks the home's agent, which knows the scheduled jobs, the checks and its own notes, and returns its answer.
icon: mdi:chat-question-outline
mode: parallel

fields:
  question:
    name: Question
    description: The whole question, in the user's words.
    required: true
    selector:
      text:
        multiline: true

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
              topic: "{{ base_topic }}/bridge/request/agent/ask"
              payload: >-
                {{ {'prompt': question | string, 'transaction': transaction} | to_json }}
              qos: 1
      - sequence:
          - wait_for_trigger:
              - trigger: mqtt
                topic: "{{ base_topic }}/bridge/response/agent/ask"
                value_template: "{{ value_json.transaction | default('') }}"
                payload: "{{ transaction }}"
                qos: 1
            timeout:
              seconds: !input patience
          - variables:
              response: >-
                {% set reply = wait.trigger.payload_json if wait.trigger else {'error': 'The bridge did not answer.'} %}
                {{ {'answer': reply.data.output} if reply.get('status') == 'ok' else {'error': reply.error} }}
          - stop: Answered
            response_variable: response
