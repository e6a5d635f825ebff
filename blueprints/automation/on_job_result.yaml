blueprint:
  name: "heartbeat2mqtt: act on a job's result"
  description: >-
    Runs your actions when a job has run. They can use `result.output`, `result.status`, `result.error`
    and the other fields of the result.
  domain: automation
  input:
    job:
      name: Job id
      description: Such as `briefing`, or `+` for every job.
      selector:
        text:
    statuses:
      name: Statuses
      default: [ok]
      selector:
        select:
          multiple: true
          options: [ok, error, skipped, missed, interrupted, cancelled]
    then:
      name: Actions
      selector:
        action:
    base_topic:
      name: Base topic
      description: As in the bridge's config.yaml.
      default: heartbeat2mqtt
      selector:
        text:

mode: queued
max: 1000

trigger_variables:
  base_topic: !input base_topic
  job: !input job

variables:
  statuses: !input statuses
  result: "{{ trigger.payload_json | default({}) }}"

triggers:
  - trigger: mqtt
    topic: "{{ base_topic }}/job/{{ job }}/result"
    qos: 1

conditions:
  - "{{ result.get('status') in statuses }}"

actions: !input then
