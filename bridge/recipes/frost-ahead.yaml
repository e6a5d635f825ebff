title: Frost ahead
purpose: Tells you when frost is forecast, and again only after two days without any.
inputs:
  weather: {type: entity, domain: weather, label: The weather}
  within: {type: duration, label: How far ahead, default: 12h}
  limit: {type: number, label: The limit, default: {°C: 1, °F: 34}, min: -100, max: 150}
check:
  watch: {forecasts: {forecast: $weather, within: $within}}
  when: forecasts | map(attribute='templow') | min < $limit
  clear_for: 2d
  tell: notice
  message: "Frost is forecast, down to {{ forecasts | map(attribute='templow') | min | round | int }} $temperature_unit."
example:
  inputs: {weather: weather.home}
  alert: [{forecasts: [{templow: 4}, {templow: -2}]}, 1m]
  message: Frost is forecast, down to -2 °C.
  quiet: [{forecasts: [{templow: 4}, {templow: 2}]}, 1h]
