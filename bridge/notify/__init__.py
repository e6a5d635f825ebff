"""From something to say to one notification for each channel."""
