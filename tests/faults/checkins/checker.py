"""The promise of check-ins: none that got `OK` is lost."""

from dataclasses import dataclass, field
from typing import NamedTuple


class Count(NamedTuple):
    """What one job sent in one round, and what the bridge had of it afterwards. Each body is a rising number."""

    fault: str
    name: str
    sent: int
    confirmed: list[int]
    stored: int
    last_body: int


@dataclass
class Evidence:
    counts: list[Count] = field(default_factory=list)
    confirmed_hooks: list[str] = field(default_factory=list)
    """The bodies of the webhooks that got `OK`."""
    told: set[str] = field(default_factory=set)
    exits: list = field(default_factory=list)


def violations(evidence):
    found = []
    for each in evidence.counts:
        if each.stored < len(each.confirmed) or each.last_body < max(each.confirmed, default=0):
            found.append(f"lost: {len(each.confirmed)} of {each.name} got OK under {each.fault}, and it has {each[4:]}")
        if each.stored > each.sent:
            found.append(f"twice: {each.name} sent {each.sent} under {each.fault}, and it has {each.stored}")
    found += [f"untold: the webhook {body} got OK" for body in evidence.confirmed_hooks if body not in evidence.told]
    return found + [f"exits: it ended by itself: {each.log[-500:]}" for each in evidence.exits if each.cause == "none"]
