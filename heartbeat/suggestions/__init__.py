"""From devices or words to a rule, and from a rule back to words."""
