"""The bridge's own problems: noticing them, telling of them, and showing that there are none."""
