"""What the bridge sees, why a check is as it is, and what has happened to its alerts."""
