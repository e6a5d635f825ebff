"""The promises of answers: no press acts twice, none that was taken is lost, and a channel that fails is told of."""

from collections import Counter
from dataclasses import dataclass, field

from tests.faults.checker import unclean_exits


@dataclass
class Incident:
    """An alert whose buttons are pressed on one channel. A press counts once that channel's server has taken it."""

    check: str
    message: str
    channel: str
    fault: str
    answers: int = 0
    """Presses of Acknowledge."""
    orders: int = 0
    """Presses of the button that runs its job."""
    disk_was_full: bool = False
    acknowledged: bool = False
    """After the fault. The campaign then takes the answer back."""
    acknowledged_again: bool = False
    """After the next round's fault."""
    card_shows_answer: bool = False
    results_before: int = 0
    """How much the broker had acknowledged when it began."""


@dataclass
class Outage:
    channel: str
    message: str
    """Of an alert that was raised meanwhile."""
    told: bool = False
    made_up: bool = False
    called_over: bool = False


@dataclass
class Evidence:
    incidents: list[Incident] = field(default_factory=list)
    outages: list[Outage] = field(default_factory=list)
    commands: list[str] = field(default_factory=list)
    """The message of the alert that each device command was sent for."""
    acknowledged: list = field(default_factory=list)
    exits: list = field(default_factory=list)


def fate_of_order(evidence, incident):
    if runs := evidence.commands.count(incident.message):
        return "run once" if runs == 1 else "run twice"
    later = [each for each in evidence.incidents if each.check == incident.check and each is not incident]
    end = min((each.results_before for each in later if each.results_before > incident.results_before), default=None)
    results = (p.payload for p in evidence.acknowledged[incident.results_before : end] if p.topic.endswith("/result"))
    if any(result["job"] == f"close-{incident.check}" and result["status"] != "ok" for result in results):
        return "cut off, and reported so"
    return "refused on a full disk" if incident.disk_was_full else "lost"


def violations(evidence):
    found = []
    for each in evidence.incidents:
        about = f"{each.message} on {each.channel}, under {each.fault}"
        if each.orders and (fate := fate_of_order(evidence, each)) in ("run twice", "lost"):
            found.append(f"{fate.removeprefix('run ')}: the job for {about}")
        if each.acknowledged_again:
            found.append(f"twice: the answer to {about}")
        if each.answers and not each.acknowledged:
            found.append(f"lost: the answer to {about}")
        if each.acknowledged and not each.card_shows_answer:
            found.append(f"stale: the card of {about}")
        if (each.acknowledged and not each.answers) or (each.message in evidence.commands and not each.orders):
            found.append(f"unasked: nobody pressed that for {about}")
    for each in evidence.outages:
        lacking = [name for name in ("told", "made_up", "called_over") if not getattr(each, name)]
        found += [f"outage: that of {each.channel} during {each.message} was not {name}" for name in lacking]
    return found + [f"exits: {text}" for text in unclean_exits(evidence.exits)]


def figures(evidence):
    incidents = evidence.incidents
    return Counter(
        {
            "presses": sum(each.answers + each.orders for each in incidents),
            "alerts that were acknowledged": sum(each.acknowledged for each in incidents),
            "outages of a channel": len(evidence.outages),
            **Counter(f"jobs {fate_of_order(evidence, each)}" for each in incidents if each.orders),
        }
    )
