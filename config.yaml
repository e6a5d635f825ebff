# Save this file, and the change takes effect. `heartbeat2mqtt check` finds mistakes.
# Every key is described in docs/configuration.md.
# To watch your own devices, run `heartbeat2mqtt init` in a terminal before you change this file. It asks what it needs.

# timezone: Europe/Berlin          # default: the host's

mqtt:
  # An embedded broker is for a first look. For Home Assistant and daily use, name your own: mqtt://host:1883
  url: embedded://127.0.0.1:1883
  # username: heartbeat2mqtt
  # password: !secret mqtt_password  # from secrets.yaml, beside this file

# With your own broker, these give you suggested checks, and a page at http://127.0.0.1:8099.
# devices:
#   zigbee2mqtt: zigbee2mqtt
# web:
#   port: 8099

jobs:
  hello:
    schedule: every 3s
    repeat: 1
    message: Hello! heartbeat2mqtt is running. Change this job in config.yaml.

  # bins:
  #   schedule: "0 19 * * sun"
  #   message: Bins go out tonight.

# Needed only for `prompt` jobs and for checks that take judgement. Any OpenAI-compatible server will do.
# models:
#   main:
#     base_url: http://127.0.0.1:11434/v1
#     model: your-model

# Goes through workspace/HEARTBEAT.md, and through the checks below.
heartbeat:
  every: 30m
  tasks:
    - name: disk
      watch:
        used: {host: disk}
      when: used >= 95
      for: 10m
      message: "The disk is {{ used }} % full."
    # - name: freezer
    #   watch:
    #     temp: {topic: zigbee2mqtt/freezer, field: temperature}
    #   when: temp > -12
    #   for: 10m
    #   message: "The freezer is at {{ temp }} °C."
