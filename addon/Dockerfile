FROM python:3.13-slim

# The Supervisor builds from this folder alone. `addon/package` copies the source into it; a published
# repository sets SOURCE to the URL of its own release archive (.tar.gz) instead.
ARG SOURCE=/app/rootfs
COPY . /app
RUN sh /app/install "$SOURCE"

ENV HEARTBEAT2MQTT_CONFIG=/config/config.yaml
WORKDIR /config
CMD ["python", "-m", "bridge.homeassistant.app"]
