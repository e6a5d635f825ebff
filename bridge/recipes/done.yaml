title: Machine done
purpose: Tells you when a machine, a printer, a vacuum or a timer has finished, by its own state.
inputs:
  sensors: {type: sensors, label: The machines}
  running:
    type: texts
    label: Its states while it works
    default: [run, running, in_use, "on", active, printing, cleaning, mowing, washing, drying, cooking, charging]
  done:
    type: texts
    label: Its states when it is done
    default: [finished, finish, complete, completed, done, end, ended, program_ended, idle, "off", docked, operational]
check:
  name: $sensors finished
  watch: {state: $sensors}
  for_each: state
  arm_when: value in $running
  when: value in $done
  tell: notice
  message: "{{ label }} has finished."
example:
  inputs: {sensors: sensor.printer}
  alert: [{state: printing}, 1h, {state: finish}]
  message: sensor.printer has finished.
  quiet: [{state: idle}, 1h, {state: printing}, 1h, {state: paused}, 1h]
