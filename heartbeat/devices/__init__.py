"""What devices there are, and what their messages mean."""
