timezone: Europe/Berlin
mqtt: {url: !env_var BROKER}
models: {main: {base_url: !env_var MODEL, model: scripted}}
notify: {quiet_hours: 11:00-14:00}
channels: {adapter: {require_receipt: true}}
jobs:
  bins: {schedule: 0 19 * * *, message: Bins}
  grid: {schedule: every 25m, message: Grid, notify: never}
  pills: {schedule: 1 12 * * *, message: Pills, remind: 1h}
  low: {schedule: 2 12 * * *, message: Held, priority: low}
  broken: {schedule: 3 12 * * *, script: gone.sh, failure_after: 1}
  receipt: {schedule: 4 12 * * *, message: Confirm this, deliver: adapter}
  news: {schedule: 5 12 * * *, event: A parcel came}
  unsent: {schedule: 29 12 * * *, message: Unsent}
heartbeat:
  every: 6h
  tasks:
    - {name: freezer, watch: {temp: freezer}, when: temp > -12, message: Warm}
