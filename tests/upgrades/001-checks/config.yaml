timezone: Europe/Berlin
mqtt: {url: !env_var BROKER}
models: {main: {base_url: !env_var MODEL, model: scripted}}
dream: {enabled: false}
heartbeat:
  every: 10m
  tasks:
    - name: leak
      watch: {sensors: {topic: z/+, field: water_leak, exclude: [spare]}}
      for_each: sensors
      when: value
      message: Water at {{ label }}!
      remind: 1h
    - {name: washer, watch: {power: washer}, arm_when: power > 100, when: power < 5, message: Done}
    - {name: freezer, watch: {temp: {topic: freezer, stale_after: 2h}}, when: temp > -12, for: 40m, message: Warm}
    - {name: smoke, watch: {smoke: smoke}, when: smoke, message: Smoke}
    - {name: door, watch: {door: door}, when: door, message: Open}
    - {name: dead, watch: {x: dead}, when: x > 1, message: High}
    - {name: disk, script: disk.sh, interval: 1d, when: script > 90, message: Full}
    - {name: cellar, watch: {humidity: {topic: cellar, tolerance: 5}}, prompt: Is it damp}
