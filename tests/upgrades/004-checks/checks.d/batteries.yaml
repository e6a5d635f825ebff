# Accepted on 2027-01-11 as: For each device with a battery, tells you when it has a low battery, if
# that lasts 10 minutes. The alert ends when that has been over for 1 hour. You are not told when it
# ends. Its priority is low. All that follows within 1 hour of a message comes as one. It reminds you
# every 7 days, until you acknowledge it.
#
# Why it was suggested: It watches 1 device: Sink, and any that you pair later.
#
# Edit this file as you like, or delete it. A saved change takes effect at once.

name: Batteries
watch:
  sensors:
    type: battery_low
for_each: sensors
when: value
for: 10m
clear_for: 1h
message: The battery of {{ label }} is low.{% if battery_type %} It takes {{ battery_type }}.{% endif %}
priority: low
group: 1h
remind: 7d
notify_resolved: false
