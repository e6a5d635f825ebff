"""Whether a reminder stays on time while oversized input is refused."""

import time
from datetime import datetime

from benchmarks.figures import Figure
from benchmarks.rig import Subscriber, installation
from tests.support.oversized import start_and_overload


def measure(_):
    with installation() as home, Subscriber(home.broker.port, "notify/tick") as notifications:
        client = start_and_overload(home)
        time.sleep(2)
        ticks = notifications.take(len(client.on("job/tick/result", status="ok")))
        slots = {result["run_id"]: result["due"] for result in client.on("job/tick/result")}
    # The first tick may have come before the client had subscribed.
    ticks = ticks if ticks[0][1]["run_id"] in slots else ticks[1:]
    lateness = [moment - datetime.fromisoformat(slots[tick["run_id"]]).timestamp() for moment, tick in ticks]
    yield Figure("Slots that it missed", len(client.on("job/tick/result", status="missed")), limit=0)
    yield Figure("Its worst lateness", 1000 * max(lateness), "ms")
