"""What `heartbeat2mqtt doctor` tries, and what it finds."""
