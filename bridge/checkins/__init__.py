"""Jobs elsewhere that report to the bridge, over a port or a topic."""
