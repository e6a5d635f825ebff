timezone: Europe/Berlin
mqtt: {url: !env_var BROKER}
devices: {zigbee2mqtt: z}
allow: {read: co2}
jobs:
  valve: {schedule: manual, message: Shut}
heartbeat:
  tasks:
    - {name: air, watch: {co2: co2}, when: "avg(co2, '30m') > 1200", message: Stuffy}
    - {name: door, watch: {open: door}, when: open, message: Open}
    - {name: bell, watch: {who: bell}, when: who != '', tell: each, key: "{{ who }}", priority: urgent}
    - name: flood
      watch: {wet: {type: leak}}
      for_each: wet
      when: value
      priority: urgent
      remind: never
      message: Water at {{ label }}
      escalate: [{after: 0s, deliver: partner}, {after: 40m, run: valve}]
