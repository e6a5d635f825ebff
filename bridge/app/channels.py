"""Builds the channels."""

from functools import partial

from bridge.app.core import Core
from bridge.channels.feature import Channels
from bridge.channels.outcomes import Outcomes
from bridge.channels.queue import Queues
from bridge.channels.receipts import Receipts
from bridge.channels.worker import Worker


def build_channels(core: Core) -> Channels:
    clock, database, current_config = core.clock, core.database, core.current_config
    queues = Queues(database, core.notifications)
    outcomes = Outcomes(clock, database, current_config, core.notifier, queues)
    receipts = Receipts(current_config, core.commands, queues, outcomes)
    make_worker = partial(Worker, clock, database, current_config, core.broker, queues, outcomes)
    return Channels(clock, database, current_config, core.tasks, queues, outcomes, receipts, make_worker)
