title: Chore
purpose: Reminds you of something a set time after you last did it, and goes on until you say that it is done.
inputs:
  message: {type: text, label: The message}
  every: {type: duration, label: How long after you last did it}
  remind: {type: duration, label: "Remind me this often, until it is done", default: 1d}
job:
  schedule: $every after done
  message: $message
  remind: $remind
example:
  inputs: {message: Descale the kettle., every: 90d}
  alert: [90d]
  message: Descale the kettle.
  quiet: [89d]
