title: Webhook
purpose: Tells you each text that a script or a service sends to its check-in address.
inputs:
  hook: {type: text, label: The name in its address}
check:
  name: $hook
  watch:
    hook: {checkin: $hook}
  tell: each
  when: hook.body != ''
  message: "{{ hook.body }}"
example:
  inputs: {hook: nas}
  alert: [1m, {hook: {body: Disk 2 is failing}}]
  message: Disk 2 is failing
  quiet: [1m, {hook: {body: ""}}]
