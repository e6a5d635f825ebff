title: Reminder
purpose: Reminds you of something at a time, once or again and again.
inputs:
  message: {type: text, label: The message}
  schedule: {type: schedule, label: When}
  remind: {type: duration, label: "Remind me this often, until I acknowledge it", optional: true}
job:
  schedule: $schedule
  message: $message
  remind: $remind
example:
  inputs: {message: Take your tablets., schedule: 0 20 * * *}
  alert: [8h]
  message: Take your tablets.
  quiet: [7h]
