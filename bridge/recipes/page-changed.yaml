title: A page has changed
purpose: Tells you each time that the text of a web page changes.
inputs:
  url: {type: url, label: Its address}
  every: {type: duration, label: How often to look, default: 1h}
check:
  watch: {page: {http: $url, field: text, every: $every}}
  when: "true"
  tell: each
  message: "{{ label_of(page) }} has changed."
example:
  inputs: {url: "https://shop.test/tickets"}
  alert: [{page: Sold out}, 1h, {page: On sale}]
  message: https://shop.test/tickets has changed.
  quiet: [{page: Sold out}, 1h, {page: Sold out}]
