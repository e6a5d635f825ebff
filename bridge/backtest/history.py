"""The recorded history, as readings to replay."""

from collections.abc import Mapping
from datetime import datetime, timedelta

from bridge.config.load import Config
from heartbeat.recording import Recording
from heartbeat.values.watch import Watch


async def read_history(config: Config, watches: Mapping[Watch, timedelta], start: datetime, end: datetime) -> Recording:
    """For the command and the request alike, so it must take no lock and write nothing.

    Each watch has how far its rules look back, and so how long before `start` its records should begin.
    The running bridge draws the records one at a time between its other work, so each must come quickly.
    """
    return Recording(start, end, warnings=("No history is recorded. The command can replay a file, with --readings.",))
