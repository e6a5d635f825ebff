title: Your own rule
purpose: Tells you when up to four conditions hold together, if you like only at certain times or while nobody is home.
inputs:
  sensor:
    type: sensor
    label: A sensor
    requires: [above, below, is, is_not, changes, rises, falls, silent]
  above: {type: number, label: It is above, optional: true}
  below: {type: number, label: It is below, optional: true, exceeds: above}
  is: {type: texts, label: It is one of, optional: true}
  is_not: {type: texts, label: It is none of, optional: true}
  changes: {type: boolean, label: It has just changed, optional: true}
  rises: {type: number, label: It has risen by more than, optional: true, min: 0}
  falls: {type: number, label: It has fallen by more than, optional: true, min: 0}
  silent: {type: duration, label: It has been silent for, optional: true}
  sensor2:
    type: sensor
    label: A further sensor
    optional: true
    requires: [above2, below2, is2, is_not2, changes2, rises2, falls2, silent2]
  above2: {type: number, label: It is above, optional: true, requires: sensor2}
  below2: {type: number, label: It is below, optional: true, exceeds: above2, requires: sensor2}
  is2: {type: texts, label: It is one of, optional: true, requires: sensor2}
  is_not2: {type: texts, label: It is none of, optional: true, requires: sensor2}
  changes2: {type: boolean, label: It has just changed, optional: true, requires: sensor2}
  rises2: {type: number, label: It has risen by more than, optional: true, min: 0, requires: sensor2}
  falls2: {type: number, label: It has fallen by more than, optional: true, min: 0, requires: sensor2}
  silent2: {type: duration, label: It has been silent for, optional: true, requires: sensor2}
  sensor3:
    type: sensor
    label: A further sensor
    optional: true
    requires: [above3, below3, is3, is_not3, changes3, rises3, falls3, silent3]
  above3: {type: number, label: It is above, optional: true, requires: sensor3}
  below3: {type: number, label: It is below, optional: true, exceeds: above3, requires: sensor3}
  is3: {type: texts, label: It is one of, optional: true, requires: sensor3}
  is_not3: {type: texts, label: It is none of, optional: true, requires: sensor3}
  changes3: {type: boolean, label: It has just changed, optional: true, requires: sensor3}
  rises3: {type: number, label: It has risen by more than, optional: true, min: 0, requires: sensor3}
  falls3: {type: number, label: It has fallen by more than, optional: true, min: 0, requires: sensor3}
  silent3: {type: duration, label: It has been silent for, optional: true, requires: sensor3}
  sensor4:
    type: sensor
    label: A further sensor
    optional: true
    requires: [above4, below4, is4, is_not4, changes4, rises4, falls4, silent4]
  above4: {type: number, label: It is above, optional: true, requires: sensor4}
  below4: {type: number, label: It is below, optional: true, exceeds: above4, requires: sensor4}
  is4: {type: texts, label: It is one of, optional: true, requires: sensor4}
  is_not4: {type: texts, label: It is none of, optional: true, requires: sensor4}
  changes4: {type: boolean, label: It has just changed, optional: true, requires: sensor4}
  rises4: {type: number, label: It has risen by more than, optional: true, min: 0, requires: sensor4}
  falls4: {type: number, label: It has fallen by more than, optional: true, min: 0, requires: sensor4}
  silent4: {type: duration, label: It has been silent for, optional: true, requires: sensor4}
  within: {type: duration, label: The time in which it rises or falls, default: 1h}
  for: {type: duration, label: For how long, optional: true}
  hours: {type: hours, label: Only at these hours, optional: true}
  days: {type: days, label: Only on these days, optional: true}
  nobody_home: {type: boolean, label: Only while nobody is home, optional: true}
  remind: {type: duration, label: "Remind me this often, until I acknowledge it", optional: true}
  image: {type: entity, domain: [camera, image], label: The camera whose picture goes along, optional: true}
  button: {type: text, label: The title of a button, optional: true, requires: action}
  action: {type: action, label: The action that the button calls, optional: true, requires: target}
  target: {type: entities, label: The entities that it acts on, optional: true, requires: button}
check:
  name: $sensor
  watch:
    sensor: $sensor
    sensor2: $sensor2
    sensor3: $sensor3
    sensor4: $sensor4
    people: {if: $nobody_home, then: {type: home}}
  when:
    - sensor > $above
    - sensor < $below
    - sensor in $is
    - sensor not in $is_not
    - {if: $changes, then: "sensor != before(sensor, '5s')"}
    - change(sensor, $within) > $rises
    - change(sensor, $within) < -$falls
    - age(sensor) > $silent
    - sensor2 > $above2
    - sensor2 < $below2
    - sensor2 in $is2
    - sensor2 not in $is_not2
    - {if: $changes2, then: "sensor2 != before(sensor2, '5s')"}
    - change(sensor2, $within) > $rises2
    - change(sensor2, $within) < -$falls2
    - age(sensor2) > $silent2
    - sensor3 > $above3
    - sensor3 < $below3
    - sensor3 in $is3
    - sensor3 not in $is_not3
    - {if: $changes3, then: "sensor3 != before(sensor3, '5s')"}
    - change(sensor3, $within) > $rises3
    - change(sensor3, $within) < -$falls3
    - age(sensor3) > $silent3
    - sensor4 > $above4
    - sensor4 < $below4
    - sensor4 in $is4
    - sensor4 not in $is_not4
    - {if: $changes4, then: "sensor4 != before(sensor4, '5s')"}
    - change(sensor4, $within) > $rises4
    - change(sensor4, $within) < -$falls4
    - age(sensor4) > $silent4
    - $hours
    - $days
    - {if: $nobody_home, then: not (true in people.values())}
  for: $for
  clear_for: 0s
  message:
    - "{{ label_of(sensor) }}: {{ with_unit(sensor) }}"
    - {if: $sensor2, then: "{{ label_of(sensor2) }}: {{ with_unit(sensor2) }}"}
    - {if: $sensor3, then: "{{ label_of(sensor3) }}: {{ with_unit(sensor3) }}"}
    - {if: $sensor4, then: "{{ label_of(sensor4) }}: {{ with_unit(sensor4) }}"}
  remind: $remind
  image: $image
  buttons: {if: $button, then: [{title: $button, run: {action: {action: $action, target: $target}}}]}
  notify_resolved: false  # it also ends when its hours do, or when someone comes home
example:
  inputs: {sensor: sensor.car, below: 50, sensor2: binary_sensor.plug, is2: "off", hours: 21:00-23:00, days: weekdays}
  alert: [{sensor: 30, sensor2: "off"}, 9h]
  message: "sensor.car: 30\nbinary_sensor.plug: off"
  quiet: [{sensor: 30, sensor2: "on"}, 12h, {sensor2: "off"}, 12h]
