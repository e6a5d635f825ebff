"""The connection to the broker, and what travels over it."""
