"""The names that `for_each` gives to a rule and its templates."""

MEMBER_NAMES = ("key", "value", "label")
AREA = "area"
"""A name of each member too, unless a watch has it."""
