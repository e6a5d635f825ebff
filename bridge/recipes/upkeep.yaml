title: Upkeep by use
purpose: Reminds you of upkeep when a counter, such as of hours, cycles, litres or kilometres, has risen by so much since you last did it.
inputs:
  message: {type: text, label: The message}
  counter: {type: sensor, label: The counter}
  amount: {type: number, label: After how much use, min: 0}
  remind: {type: duration, label: "Remind me this often, until it is done", default: 1d}
job:
  schedule: 1h after done  # it reads the counter each hour from then on, until `when` is true
  watch: {use: $counter}
  when: since_done.use >= $amount
  message: $message
  remind: $remind
  failure_after: 48  # a car or a vacuum may be out of reach for a day or two
example:
  inputs: {message: Clean the filter., counter: sensor.dryer_cycles, amount: 20}
  alert: [{use: 300}, 2h, {use: 312}, 1h, {use: 0}, 1h, {use: 8}, 1h]
  message: Clean the filter.
  quiet: [{use: 300}, 2h, {use: 312}, 1h, {use: 0}, 1h, {use: 313}, 1h]
