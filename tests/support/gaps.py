"""Waits for the part of a bridge that notices gaps, which polls on the host's own clock."""


async def polled(home):
    """Returns once it has looked twice, and has told whatever the broker's answer gave it to tell."""
    gaps = home.bridge.health._gaps
    for _ in range(2):
        await home.until(lambda before=gaps._next_poll: gaps._next_poll > before)
    await home.until(lambda: not gaps._question_due.is_set())


async def unseen_for(home, seconds):
    await home.until(lambda: home.bridge.health._gaps._uncovered.total_seconds() >= seconds)
