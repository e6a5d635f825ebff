"""What the model can do. Each call is checked against `allow`, whether its tool was offered or not."""
