"""The one way in for all that is watched: adapters say what they hear, and the stages after it take the changes."""
