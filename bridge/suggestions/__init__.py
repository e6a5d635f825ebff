"""Checks that wait for the owner to accept or dismiss them."""
