title: Question
purpose: Asks you something at a time, with a button that has Home Assistant do it.
inputs:
  message: {type: text, label: The message}
  schedule: {type: schedule, label: When}
  button: {type: text, label: The title of a button}
  action: {type: action, label: The action that the button calls}
  target: {type: entities, label: The entities that it acts on}
job:
  schedule: $schedule
  message: $message
  buttons: [{title: $button, run: {action: {action: $action, target: $target}}}]
example:
  inputs: {message: "Lights off?", schedule: 0 23 * * *, button: Turn off, action: light.turn_off, target: light.hall}
  alert: [11h]
  message: Lights off?
  quiet: [10h]
