"""Wires the heartbeat to the broker, the store, the model and the scheduler."""
