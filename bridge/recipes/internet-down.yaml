title: The internet is down
purpose: Tells you when the hosts on the internet that you choose stop answering pings.
inputs:  # with no default, since the bridge contacts only hosts that the owner has named
  host: {type: text, label: "A host that is always up, such as 1.1.1.1"}
  second: {type: text, label: "Another one, such as 8.8.8.8", optional: true}
  for: {type: duration, label: For how long, default: 3m}  # outlasts a router's nightly reconnect
check:
  watch:
    first: {ping: $host, internet: true}
    second: {if: $second, then: {ping: $second, internet: true}}
  when: [not first.up, {if: $second, then: not second.up}]
  for: $for
  clear_for: 1m
  message: The internet connection is down.
example:
  inputs: {host: one.test, second: two.test}
  alert: [{first: {up: false}, second: {up: false}}, 3m]
  message: The internet connection is down.
  quiet: [{first: {up: false}, second: {up: true}}, 4m]
