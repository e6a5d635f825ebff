"""When a check-in is due, and where it stands. Times are seconds since 1970."""
