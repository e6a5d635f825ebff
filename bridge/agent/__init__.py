"""The agent: a model's turn with tools, its context and memory, and chat."""
