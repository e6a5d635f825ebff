"""The channel to an ntfy server, with buttons whose answers come back through that server."""
