"""What can be asked of the bridge, and the requests that come over MQTT."""
