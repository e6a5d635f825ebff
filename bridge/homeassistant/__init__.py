"""Home Assistant: discovery over MQTT, and entities and actions over its WebSocket API."""
