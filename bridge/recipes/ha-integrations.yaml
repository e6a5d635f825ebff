title: Home Assistant's integrations
purpose: Tells you of each integration that has failed to load, or needs you to sign in again.
offer: {use: 6, essential: true}
inputs:
  for: {type: duration, label: For how long, default: 1h}
check:
  watch: {integrations: {homeassistant: integrations}}
  for_each: integrations
  when: value
  for: $for
  clear_for: 10m
  message: "The integration {{ label }} does not work. {{ reason }}"
  group: 10m
  remind: 7d
example:
  alert: [{integrations: {integrations/nest: {value: true, label: Nest, reason: It needs you to sign in again.}}}, 1h]
  message: The integration Nest does not work. It needs you to sign in again.
  quiet: [{integrations: {integrations/nest: true}}, 15m, {integrations: {integrations/nest: false}}, 3h]
