title: A certificate runs out
purpose: Tells you when a site's certificate is about to run out.
inputs:
  url: {type: url, label: Its address}
  days: {type: number, label: How many days before, default: 14, min: 1, max: 365}
  for: {type: duration, label: For how long, default: 10m}
check:
  watch: {days: {http: $url, method: HEAD, field: certificate_days, every: 6h}}
  when: days < $days
  for: $for
  message: "The certificate of {{ label_of(days) }} is running out. Days left: {{ days }}."
  remind: 3d
example:
  inputs: {url: "https://home.test"}
  alert: [{days: 13}, 10m]
  message: "The certificate of https://home.test is running out. Days left: 13."
  quiet: [{days: 30}, 1h]
