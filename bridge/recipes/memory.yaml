title: Memory is running out
purpose: Tells you when the bridge's own machine has little memory left.
inputs:
  limit: {type: number, label: The limit in %, default: 90, min: 10, max: 99}
  clear: {type: number, label: The alert ends below, default: 85, follows: limit, min: 1, max: 99}
  for: {type: duration, label: For how long, default: 10m}
check:
  watch: {used: {host: memory}}
  when: used > $limit
  clear_when: used < $clear
  for: $for
  message: The bridge's machine is using {{ used }} % of its memory.
example:
  alert: [{used: 95}, 4m, {used: 95}, 4m, {used: 96}, 2m]
  message: The bridge's machine is using 96 % of its memory.
  quiet: [{used: 95}, 4m, {used: 60}, 4m]
