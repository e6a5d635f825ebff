title: Open before rain
purpose: Tells you of each window or door that is open while rain or snow is forecast for the next hour.
needs: open
inputs:
  weather: {type: entity, domain: weather, label: The weather}
  sensors: {type: sensors, of: open, without: fridge door, label: The doors and windows, default: all}
  within: {type: duration, label: How far ahead, default: 1h}
  for: {type: duration, label: For how long, default: 5m}
check:
  watch: {open: $sensors, forecasts: {forecast: $weather, within: $within}}
  for_each: open
  when:
    - value
    - >-
      forecasts | selectattr('condition', 'in', ['rainy', 'pouring', 'lightning-rainy', 'hail', 'snowy', 'snowy-rainy'])
      | list | length > 0
  for: $for
  message: "{{ label }} is open, and rain or snow is forecast."
  group: 1m
  notify_resolved: false
example:
  inputs: {weather: weather.home}
  alert: [{open: {Skylight: true}, forecasts: [{condition: cloudy}, {condition: rainy}]}, 5m]
  message: Skylight is open, and rain or snow is forecast.
  quiet: [{open: {Skylight: true}, forecasts: [{condition: cloudy}]}, 1h]
