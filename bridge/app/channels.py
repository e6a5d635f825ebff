"""Builds the channels, and the way back for their answers."""

from bridge.agent.feature import Agent
from bridge.app.checks import Checks
from bridge.app.core import Core
from bridge.channels.answers import Answers
from bridge.channels.cards import Cards
from bridge.channels.drills import Drills
from bridge.channels.failures import ChannelFailures
from bridge.channels.feature import Channels
from bridge.channels.outcomes import Outcomes
from bridge.channels.queue import Queues
from bridge.channels.requests import ChannelRequests
from bridge.channels.transport import Inbox, Transports
from bridge.intake.adapter import Services
from bridge.runs.active import Action
from bridge.store.alert_history import AlertHistory
from heartbeat.kinds.entity import EntityWatch


def build_channels(core: Core, checks: Checks, agent: Agent, services: Services) -> Channels:
    database, notifications, notifier, registry = core.database, core.notifications, core.notifier, checks.registry
    queues = Queues(database, notifications)
    failures = ChannelFailures(services, queues)
    outages, stand_ins = core.key_values("channel_outages"), core.key_values("stand_ins")
    outcomes = Outcomes(services, notifier, notifications, queues, failures, registry, outages, stand_ins)
    transports = Transports(services)
    notifier.state_of = lambda person: services.intake.sample(EntityWatch(entity=person)).value

    drills = Drills(core.clock, registry, core.notices.every_target)
    core.runner.actions["drill"] = Action(drills.perform)
    presses, job_answers = core.key_values("presses"), core.key_values("job_answers")
    awaited = (core.reminders.awaits, drills.awaits)
    answers = Answers(services, notifications, registry, AlertHistory(database), presses, job_answers, awaited)
    core.reminders.answered.connect(answers.note_job_answer)
    core.reminders.answered.connect(drills.acknowledge)
    cards = Cards(database, notifications, answers, core.key_values("cards"))
    for signal in (registry.changed, core.jobs.changed, core.jobs.removed):
        signal.connect(cards.note_change)

    requests = ChannelRequests(services, core.commands, notifications, outcomes, answers, registry, transports)
    requests.register(core.operations)
    inbox = Inbox(services, answers, failures, notifier, agent.chat.hear, checks.overview.for_person)
    return Channels(services, notifications, queues, outcomes, requests, transports, cards, inbox)
