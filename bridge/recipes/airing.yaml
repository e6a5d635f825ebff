title: Time to air
purpose: Tells you when it is warm inside and has become cooler outside.
inputs:
  inside: {type: sensor, of: temperature, label: The thermometer inside}
  outside: {type: sensor, of: temperature, label: The thermometer outside}
  limit: {type: number, label: It is warm inside above, default: {°C: 24, °F: 75}}
  by: {type: number, label: How much cooler it must be outside, default: {°C: 1, °F: 2}, min: 0}
  for: {type: duration, label: For how long, default: 10m}
check:
  watch: {inside: $inside, outside: $outside}
  when: [inside > $limit, outside < inside - $by]
  for: $for
  clear_for: 2h
  tell: notice
  message: "Open the windows: it is {{ with_unit(outside) }} outside, and {{ with_unit(inside) }} inside."
example:
  inputs: {inside: Bedroom, outside: Garden}
  alert: [{inside: 27, outside: 22}, 10m]
  message: "Open the windows: it is 22 °C outside, and 27 °C inside."
  quiet: [{inside: 27, outside: 30}, 1h, {inside: 21, outside: 15}, 1h]
