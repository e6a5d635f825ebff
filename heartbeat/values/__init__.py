"""Watches, and the values that they give."""
