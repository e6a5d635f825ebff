title: Check-in
purpose: Tells you when a job elsewhere, such as a backup, has failed or has not checked in on time.
inputs:
  job: {type: text, label: The name in its address}
  schedule: {type: schedule, label: "When it runs, unless that is to be learnt", optional: true}
  grace: {type: duration, label: How late it may be, optional: true}
check:
  name: $job
  watch:
    job: {checkin: $job, schedule: $schedule, grace: $grace}
  when: job.down
  message: >-
    {% if job.status == 'failed' %}$job has failed. {{ (job.body | default(''))[-500:] }}{% elif job.status == 'running'
    %}$job has started, and has not finished in time.{% else %}$job has not checked in on time.{% endif %}
example:
  inputs: {job: backup, schedule: 0 3 * * *, grace: 1h}
  alert: [{job: {status: up, down: false}}, 1d, {job: {status: late, down: true}}]
  message: backup has not checked in on time.
  quiet: [{job: {status: up, down: false}}, 1d, {job: {status: late, down: false}}, 30m]
