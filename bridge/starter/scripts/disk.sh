#!/bin/sh
# What a script prints is its notification. This one prints nothing while the disk has room.
df -P . | awk 'NR == 2 && $5 + 0 >= 95 { print "The disk is " $5 " full." }'
