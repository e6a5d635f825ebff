homeassistant:
  name: Home
  time_zone: Europe/Berlin
  country: DE
  latitude: 52.5
  longitude: 13.4
  unit_system: metric
  internal_url: http://127.0.0.1:18123
recorder:
  commit_interval: 1
history:
logbook:
mobile_app:
automation: !include automations.yaml
script: !include scripts.yaml
input_boolean:
  lamp: {name: Lamp}
  garage: {name: Garage}
template:
  - weather:
      - name: Garden
        condition: rainy
        temperature: 7
        humidity: 80
        forecast_daily: "{{ [{'datetime': '2027-01-12T00:00:00+00:00', 'condition': 'snowy', 'temperature': -3}] }}"
      - name: Station
        condition: cloudy
        temperature: 7
        humidity: 80
        forecast_hourly: "{{ state_attr('sensor.forecast', 'hours') or [] }}"
