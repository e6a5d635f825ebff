title: Failed login
purpose: Tells you of a failed login to Home Assistant, and of the address that it came from.
offer: {use: 6}
check:
  watch: {cards: {homeassistant: notifications}}
  for_each: cards
  when: value and key in ['notifications/http-login', 'notifications/ip-ban']
  tell: each
  key: "{{ reason }}"  # each address once a day
  message: "A login to Home Assistant has failed. {{ reason }}"
example:
  alert: [1m, {cards: {notifications/http-login: {value: true, reason: It came from 192.0.2.7.}}}]
  message: A login to Home Assistant has failed. It came from 192.0.2.7.
  quiet: [1m, {cards: {notifications/welcome: true}}, 1h]
