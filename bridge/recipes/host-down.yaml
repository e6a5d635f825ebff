title: A host or port is down
purpose: Tells you when a machine stops answering pings, or one of its ports stops taking connections.
inputs:
  host: {type: text, label: Its name or IP address}
  port: {type: number, label: A port to try instead of a ping, optional: true, min: 1, max: 65535}
  for: {type: duration, label: For how long, default: 3m}  # outlasts a restart
check:
  name: $host down
  watch: {host: {if: $port, then: {tcp: "$host:$port"}, else: {ping: $host}}}
  when: not host.up
  for: $for
  message: "{{ label_of(host) }} is down: {{ host.error }}."
example:
  inputs: {host: nas.test, port: 445}
  alert: [{host: {up: false, error: it refused the connection}}, 3m]
  message: "nas.test:445 is down: it refused the connection."
  quiet: [{host: {up: false, error: it refused the connection}}, 2m, {host: {up: true, error: ""}}, 2m]
