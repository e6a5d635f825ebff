title: The public IP address has changed
purpose: Tells you when your home gets another address on the internet.
inputs:  # with no default, since the bridge contacts only hosts that the owner has named
  url: {type: url, label: "A service that answers with your address, such as https://api.ipify.org"}
  every: {type: duration, label: How often to look, default: 10m}
check:
  watch: {address: {http: $url, field: text, every: $every}}
  when: address | string | length <= 45  # the longest that an address can be
  tell: each
  message: Your public IP address is now {{ address }}.
example:
  inputs: {url: "https://address.test"}
  alert: [{address: 192.0.2.1}, 10m, {address: 192.0.2.7}]
  message: Your public IP address is now 192.0.2.7.
  quiet: [{address: 192.0.2.1}, 10m, {address: 192.0.2.1}]
