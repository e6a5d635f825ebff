"""Waits for what may never come."""

import time


def within(seconds, condition, pause=0.01):
    """Returns what the condition last gave, which is false if the time ran out."""
    give_up = time.monotonic() + seconds
    while not (found := condition()) and time.monotonic() < give_up:
        time.sleep(pause)
    return found
