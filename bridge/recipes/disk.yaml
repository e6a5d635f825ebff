title: A disk is filling up
purpose: Tells you when a disk of the bridge's own machine is nearly full.
inputs:
  path: {type: text, label: "A folder on the disk, if it is not that of the bridge's data", optional: true}
  limit: {type: number, label: The limit in %, default: 90, min: 10, max: 99}
  clear: {type: number, label: The alert ends below, default: 88, follows: limit, min: 1, max: 99}
  for: {type: duration, label: For how long, default: 10m}  # outlasts a backup's temporary files
check:
  watch: {used: {host: disk, path: $path, every: 5m}}
  when: used > $limit
  clear_when: used < $clear
  for: $for
  message: {if: $path, then: "The disk of $path is {{ used }} % full.", else: "The bridge's disk is {{ used }} % full."}
example:
  alert: [{used: 93}, 5m, {used: 94}, 5m]
  message: The bridge's disk is 94 % full.
  quiet: [{used: 93}, 5m, {used: 70}, 5m]
