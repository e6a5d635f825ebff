"""The kinds of watch. Each file has the keys of one kind, and what they mean."""
