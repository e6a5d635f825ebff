"""HEARTBEAT.md."""
