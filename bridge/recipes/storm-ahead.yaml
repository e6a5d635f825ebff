title: Storm ahead
purpose: Tells you when strong wind, a thunderstorm or hail is forecast.
inputs:
  weather: {type: entity, domain: weather, label: The weather}
  within: {type: duration, label: How far ahead, default: 6h}
  wind: {type: number, label: "The wind, in km/h", default: 60, min: 1, max: 400}
check:
  watch: {forecasts: {forecast: $weather, within: $within}}
  when: >-
    forecasts | map(attribute='wind_kmh') | max >= $wind
    or forecasts | selectattr('condition', 'in', ['lightning', 'lightning-rainy', 'hail']) | list | length > 0
  clear_for: 6h
  tell: notice
  message: >-
    {% set kmh = forecasts | map(attribute='wind_kmh') | max %}{% if kmh >= $wind %}Wind of up to {{ kmh }} km/h is
    forecast.{% else %}A thunderstorm or hail is forecast.{% endif %}
example:
  inputs: {weather: weather.home}
  alert: [{forecasts: [{condition: cloudy, wind_kmh: 20}, {condition: windy, wind_kmh: 85}]}, 1m]
  message: Wind of up to 85 km/h is forecast.
  quiet: [{forecasts: [{condition: rainy, wind_kmh: 30}]}, 1h]
