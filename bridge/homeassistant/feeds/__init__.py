"""What Home Assistant knows besides its states: lists, events, and its own health."""
