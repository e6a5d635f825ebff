FROM python:3.13-slim

COPY pyproject.toml constraints.txt README.md /src/
COPY bridge /src/bridge
COPY cron /src/cron
COPY heartbeat /src/heartbeat
RUN pip install --no-cache-dir --constraint /src/constraints.txt /src \
    && rm -r /src \
    && useradd --uid 1000 --create-home heartbeat2mqtt \
    && install -d -o heartbeat2mqtt /config

USER heartbeat2mqtt
ENV HEARTBEAT2MQTT_CONFIG=/config/config.yaml
# All that is yours: config.yaml, secrets.yaml, checks.d, jobs.d, the workspace and data.
VOLUME /config
WORKDIR /config
# For check-ins, once 'heartbeat2mqtt checkin add NAME' has turned them on.
EXPOSE 8098
HEALTHCHECK --interval=60s --timeout=10s --start-period=30s CMD ["heartbeat2mqtt", "health"]
CMD ["sh", "-c", "[ -e \"$HEARTBEAT2MQTT_CONFIG\" ] || heartbeat2mqtt init ${FIRST_BROKER:+--broker $FIRST_BROKER}; exec heartbeat2mqtt run"]
