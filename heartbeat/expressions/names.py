"""The names that `for_each` gives to a rule and its templates."""

MEMBER_NAMES = ("key", "value", "label")
MEMBER_FACTS = ("area", "reason", "battery_type")
"""Texts of a member's sample, which may be empty. They are names too, unless a watch has them."""
