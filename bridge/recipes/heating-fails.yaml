title: Heating fails
purpose: Tells you when a thermostat has been heating for a long time, and its room has become colder all the same.
inputs:
  heating: {type: sensor, of: heating, label: The thermostat}
  temperature: {type: sensor, of: temperature, label: The thermometer in its room}
  for: {type: duration, label: For how long, default: 2h}
check:
  name: $heating fails
  watch: {heating: $heating, temperature: $temperature}
  when: [heating, "change(temperature, '1h') < 0"]
  for: $for
  message: "{{ label_of(heating) }} is heating, but it is getting colder: {{ with_unit(temperature) }}."
example:
  inputs: {heating: Radiator, temperature: Bedroom, for: 30m}
  alert: [{heating: true, temperature: 19}, 1h, {temperature: 18}, 40m]
  message: "Radiator is heating, but it is getting colder: 18 °C."
  quiet: [{heating: true, temperature: 19}, 1h, {temperature: 20}, 2h]
