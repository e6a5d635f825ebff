# Accepted on 2027-01-11 as: Tells you when nas/disk is above 90. The alert ends when that has been
# over for 10 minutes.
#
# Edit this file as you like, or delete it. A saved change takes effect at once.

name: Disk
watch:
  sensors:
    topic: nas/disk
when: sensors > 90
for: 0s
clear_for: 10m
message: Full
