"""Builds the channels, and the way back for their answers."""

from functools import partial

from bridge.agent.feature import Agent
from bridge.app.checks import Checks
from bridge.app.core import Core
from bridge.channels.answers import Answers
from bridge.channels.cards import Cards
from bridge.channels.drills import Drills
from bridge.channels.failures import ChannelFailures
from bridge.channels.fallback import Fallback
from bridge.channels.feature import Channels
from bridge.channels.listing import Listing
from bridge.channels.outcomes import Outcomes
from bridge.channels.people import People
from bridge.channels.queue import Queues
from bridge.channels.requests import AdapterRequests
from bridge.channels.transport import Inbox
from bridge.channels.transports import Transports
from bridge.channels.worker import Worker
from bridge.runs.active import Action
from bridge.store.alert_history import AlertHistory


def build_channels(core: Core, checks: Checks, agent: Agent) -> Channels:
    clock, database, config, notifications = core.clock, core.database, core.current_config, core.notifications
    queues = Queues(database, notifications)
    failures = ChannelFailures(clock, database, config, core.problems, queues)
    fallback = Fallback(config, notifications, core.notifier, checks.registry, core.key_values("stand_ins"))
    outages = core.key_values("channel_outages")
    outcomes = Outcomes(clock, database, config, core.notifier, notifications, queues, failures, fallback, outages)
    transports = Transports(clock, database, config, core.tasks)
    make_worker = partial(Worker, clock, database, config, core.broker, queues, outcomes, transports)

    drills = Drills(clock, checks.registry, core.notices.every_target)
    core.runner.actions["drill"] = Action(drills.perform)
    job_answers = core.key_values("job_answers")
    answers = Answers(
        clock,
        database,
        config,
        notifications,
        core.operations,
        checks.registry,
        AlertHistory(database),
        core.key_values("presses"),
        job_answers,
        awaited=(core.reminders.awaits, drills.awaits),
    )
    core.reminders.answered.connect(answers.note_job_answer)
    core.reminders.answered.connect(drills.acknowledge)
    cards = Cards(database, notifications, answers, core.key_values("cards"))
    for signal in (checks.registry.changed, core.jobs.changed, core.jobs.removed):
        signal.connect(cards.note_change)
    requests = AdapterRequests(config, core.commands, notifications, outcomes, answers)
    requests.register(core.operations)
    Listing(config, database, core.problems, checks.registry, transports, queues, job_answers).register(core.operations)

    people = People(config, checks.intake)
    core.notifier.people = people.targets
    inbox = Inbox(answers, core.operations, failures, core.notifier, agent.chat.hear, checks.overview.for_person)
    return Channels(
        clock,
        database,
        config,
        core.tasks,
        notifications,
        queues,
        outcomes,
        requests,
        transports,
        cards,
        inbox,
        people,
        make_worker,
    )
