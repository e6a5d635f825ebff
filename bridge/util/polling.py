"""Notices changes by polling."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sized

POLL_SECONDS = 1.0
# An editor empties a file before it writes it, so a file is read only once it has stood still this long.
SETTLE_SECONDS = 0.5
# For each so many files it waits once more, which keeps a huge folder under a hundredth of a core.
_FILES_A_POLL = 1000


async def until_next_poll(interval: float) -> None:
    """Sleeps until the next multiple of so many seconds. So all loops share one wake-up, which costs the most."""
    now = asyncio.get_running_loop().time()
    await asyncio.sleep(interval - now % interval)


async def follow_files(
    changes: Callable[[], Awaitable[Mapping[str, object]]],
    read: Callable[[list[str]], Awaitable[None]],
    followed: Sized = (),
) -> None:
    """Reads each changed file once it stands still. `changes` gives the stamps that differ from what was last read.

    It polls, which also sees through symbolic links, single-file mounts and network shares.
    """
    earlier: Mapping[str, object] = {}
    while True:
        interval = POLL_SECONDS * (1 + len(followed) // _FILES_A_POLL)
        await (asyncio.sleep(SETTLE_SECONDS) if earlier else until_next_poll(interval))
        current = await changes()
        if settled := [name for name, seen in current.items() if name in earlier and earlier[name] == seen]:
            await read(settled)
        earlier = current
