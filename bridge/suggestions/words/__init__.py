"""Turns a sentence into a suggestion: the model reads it, and code checks the reading."""
