"""Talking to any OpenAI-compatible server, within the owner's budget."""
