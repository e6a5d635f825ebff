# For the guided set-up: docker compose exec heartbeat2mqtt heartbeat2mqtt init
services:
  heartbeat2mqtt:
    build: .
    init: true # reaps what scripts leave behind
    restart: unless-stopped
    environment:
      TZ: ${TZ:-UTC}
      FIRST_BROKER: mqtt://mosquitto:1883 # goes into the config that the first start writes
    ports:
      - 8098:8098 # check-ins; nothing listens here until 'heartbeat2mqtt checkin add NAME'
    volumes:
      - config:/config # config.yaml, secrets.yaml, checks.d, jobs.d and data: back it up
    depends_on:
      - mosquitto

  mosquitto:
    image: eclipse-mosquitto:2
    restart: unless-stopped
    ports:
      # It takes anyone, so it is open to this host alone. Add passwords before you open it further.
      - 127.0.0.1:1883:1883
    configs:
      - source: mosquitto
        target: /mosquitto/config/mosquitto.conf
    volumes:
      - mosquitto:/mosquitto/data

configs:
  mosquitto:
    content: |
      listener 1883
      allow_anonymous true
      set_tcp_nodelay true
      persistence true
      persistence_location /mosquitto/data/

volumes:
  config:
  mosquitto:
