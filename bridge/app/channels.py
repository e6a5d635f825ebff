"""Builds the channels, and the way back for their answers."""

from functools import partial

from bridge.agent.feature import Agent
from bridge.app.core import Core
from bridge.channels.answers import Answers
from bridge.channels.cards import Cards
from bridge.channels.drills import Drills
from bridge.channels.failures import ChannelFailures
from bridge.channels.feature import Channels
from bridge.channels.incidents import Incidents
from bridge.channels.listing import ChannelListing, NotificationListing
from bridge.channels.outcomes import Outcomes
from bridge.channels.people import People
from bridge.channels.queue import Queues
from bridge.channels.receipts import Receipts
from bridge.channels.requests import NotificationRequests
from bridge.channels.transport import Inbox
from bridge.channels.transports import Transports
from bridge.channels.worker import Worker
from bridge.checks.feature import Checks
from bridge.runs.active import Action
from bridge.store.alert_history import AlertHistory


def build_channels(core: Core, checks: Checks, agent: Agent) -> Channels:
    clock, database, config, notifications = core.clock, core.database, core.current_config, core.notifications
    queues = Queues(database, notifications)
    failures = ChannelFailures(clock, database, config, core.problems, queues)
    outcomes = Outcomes(clock, database, config, core.notifier, notifications, queues, failures)
    receipts = Receipts(config, core.commands, notifications, queues, outcomes)
    transports = Transports(clock, database, config, core.tasks)
    make_worker = partial(Worker, clock, database, config, core.broker, queues, outcomes, transports)

    incidents = Incidents(clock, config, checks.registry, AlertHistory(database))
    drills = Drills(clock, checks.registry, core.notices.every_target)
    core.runner.actions["drill"] = Action(drills.perform)
    core.reminders.answered.connect(incidents.note_answer)
    core.reminders.answered.connect(drills.acknowledge)
    incidents.awaited += [core.reminders.awaits, drills.awaits]
    cards = Cards(database, notifications, incidents)
    checks.registry.changed.connect(cards.note_change)
    for signal in (core.jobs.changed, core.jobs.removed):
        signal.connect(cards.note_change)
    answers = Answers(clock, database, notifications, core.operations, incidents, checks.registry)
    NotificationRequests(config, notifications, answers).register(core.operations)
    ChannelListing(config, transports, queues, core.problems, database, checks.registry).register(core.operations)
    sent = NotificationListing(clock, config, database)
    sent.register(core.operations)
    core.reminders.answered.connect(sent.note_answer)

    people = People(config, checks.intake)
    core.notifier.people = people.targets
    inbox = Inbox(answers, core.operations, failures, core.notifier, agent.hear, checks.overview.for_person)
    return Channels(
        clock,
        database,
        config,
        core.tasks,
        notifications,
        queues,
        outcomes,
        receipts,
        transports,
        cards,
        inbox,
        people,
        make_worker,
    )
