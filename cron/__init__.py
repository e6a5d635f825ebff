"""When things run: schedules, runs, the timer and catch-up."""
