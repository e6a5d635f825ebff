title: Report
purpose: Sends you the values of up to four sensors at a time, such as the day's solar yield or tomorrow's bin.
inputs:
  schedule: {type: schedule, label: When}
  sensor: {type: sensor, label: A sensor}
  sensor2: {type: sensor, label: A further sensor, optional: true}
  sensor3: {type: sensor, label: A further sensor, optional: true}
  sensor4: {type: sensor, label: A further sensor, optional: true}
job:
  schedule: $schedule
  watch: {sensor: $sensor, sensor2: $sensor2, sensor3: $sensor3, sensor4: $sensor4}
  message:
    - "{{ label_of(sensor) }}: {{ with_unit(sensor) }}"
    - {if: $sensor2, then: "{{ label_of(sensor2) }}: {{ with_unit(sensor2) }}"}
    - {if: $sensor3, then: "{{ label_of(sensor3) }}: {{ with_unit(sensor3) }}"}
    - {if: $sensor4, then: "{{ label_of(sensor4) }}: {{ with_unit(sensor4) }}"}
example:
  inputs: {schedule: 0 20 * * *, sensor: sensor.solar_today, sensor2: sensor.grid_today}
  alert: [{sensor: 12.5, sensor2: 3}, 8h]
  message: "sensor.solar_today: 12.5\nsensor.grid_today: 3"
  quiet: [{sensor: 12.5, sensor2: 3}, 7h]
