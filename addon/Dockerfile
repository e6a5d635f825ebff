FROM python:3.13-slim

# The Supervisor builds from this folder alone. `addon/package` copies the source into it; a published
# repository sets SOURCE to the URL of its own release archive instead.
ARG SOURCE=/app/rootfs
COPY . /app
RUN if [ "$SOURCE" = /app/rootfs ] && [ ! -d /app/rootfs ]; then \
      echo "This folder holds no source. Install the app with addon/package; see DOCS.md." >&2; exit 1; \
    fi \
    && pip install --no-cache-dir "$SOURCE"

ENV HEARTBEAT2MQTT_CONFIG=/config/config.yaml
WORKDIR /config
CMD ["python", "-m", "bridge.homeassistant.app"]
