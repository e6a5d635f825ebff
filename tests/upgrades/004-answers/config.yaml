timezone: Europe/Berlin
mqtt: {url: !env_var BROKER}
channels: {default: {telegram: !env_var BOT, api: !env_var BOT_API, to: "12345"}}
jobs:
  kettle: {schedule: 1h after done, watch: {use: boils}, when: since_done.use >= 20, message: Descale}
heartbeat:
  tasks:
    - {name: leak, watch: {wet: sink}, when: wet, message: Water, priority: urgent, remind: never}
    - {name: backup, watch: {job: {checkin: backup, schedule: 0 * * * *, grace: 10m}}, when: job.down, message: Late}
