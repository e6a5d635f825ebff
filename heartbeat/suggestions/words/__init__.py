"""A sentence to a rule. Code and a model each read it, and a rule is written only where they agree."""
