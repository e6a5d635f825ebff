title: A site or service is down
purpose: Tells you when a web site or a service stops answering, or lacks a text that it should show.
inputs:
  url: {type: url, label: Its address}
  contains: {type: text, label: A text that it must show, optional: true}
  for: {type: duration, label: For how long, default: 3m}  # outlasts a restart
check:
  watch: {site: {http: $url}}
  when: {if: $contains, then: not site.up or $contains not in site.text | string, else: not site.up}
  for: $for
  message:
    if: $contains
    then: "{{ label_of(site) }} is down: {% if site.error %}{{ site.error }}{% else %}it does not show the expected text{% endif %}."
    else: "{{ label_of(site) }} is down: {{ site.error }}."
example:
  inputs: {url: "http://nas.test:8096/health"}
  alert: [{site: {up: false, error: it refused the connection}}, 3m]
  message: "http://nas.test:8096/health is down: it refused the connection."
  quiet: [{site: {up: false, error: it refused the connection}}, 2m, {site: {up: true, error: ""}}, 2m]
