"""One path for every run: claim, do the action, decide, report."""
