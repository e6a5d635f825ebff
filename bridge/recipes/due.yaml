title: A date is near
purpose: Tells you when the date that a sensor gives is near, such as a certificate's end, a service or the next collection.
inputs:
  sensors: {type: sensors, label: The sensors}
  within: {type: duration, label: How long before, default: 14d}
  hours: {type: hours, label: Only at these hours, default: 08:00-21:00}
check:
  name: $sensors due
  watch: {sensors: $sensors}
  for_each: sensors
  when: as_timestamp(value) - as_timestamp(today_at()) - hours(now().hour) <= $within  # so that it is looked at only each minute
  active_hours: $hours
  message: "{{ label }}: {{ value | timestamp_custom('%Y-%m-%d') }}"
  notify_resolved: false
example:
  inputs: {sensors: sensor.certificate, within: 2d}
  alert: [{sensors: "2027-01-06T14:00:00+00:00"}, 3h]
  message: "sensor.certificate: 2027-01-06"
  quiet: [{sensors: "2027-01-08"}, 3h]
