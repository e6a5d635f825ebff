"""Conditions and message templates."""
