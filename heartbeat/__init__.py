"""Whether to speak: checks, watched values, verdicts, silence and alerts."""
