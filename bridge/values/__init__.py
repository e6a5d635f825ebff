"""Brings the watched values in from the broker and Home Assistant, and keeps them."""
