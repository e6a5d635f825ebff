"""Counts how often each slot of a recurring job is accounted for. It works on spans, as a jump skips millions."""

import math
from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple

from tests.faults.evidence import seconds

# A cron job takes a larger step back for the repair of a wrong clock, and follows it.
MAX_REWIND_SECONDS = 3 * 3600


class Claim(NamedTuple):
    first: float
    last: float
    heard: int
    """Its place among the messages that the broker acknowledged."""


def claim_of(result, heard):
    return Claim(seconds(result["due"]), seconds(result.get("last_due") or result["due"]), heard)


def without_second_attempts(results):
    """`results` are pairs of a result and its place. An interrupted one may be followed by one more for its slot."""
    claims, may_go_again = [], set()
    for result, heard in results:
        claim = claim_of(result, heard)
        if claim[:2] in may_go_again:
            may_go_again.remove(claim[:2])
            continue
        claims.append(claim)
        if result["status"] == "interrupted":
            may_go_again.add(claim[:2])
    return claims


def miscounted(job, claims, rewinds, required=None):
    """Yields (first, last, count) for slots with too many claims, and for those within `required` that have none.

    A slot may be claimed once more each time that the job follows the clock back across it, but only afterwards.
    """
    rewinds = [each for each in rewinds if job.elapsed or each.start - each.to > MAX_REWIND_SECONDS]
    opening, closing = defaultdict(list), defaultdict(list)
    for claim in claims:
        opening[round(claim.first / job.period)].append(claim.heard)
        closing[round(claim.last / job.period) + 1].append(claim.heard)
    spans = [(each.to, each.start) for each in rewinds] + ([required] if required else [])
    edges = {edge for low, high in spans for edge in (math.ceil(low / job.period), int(high // job.period) + 1)}
    covering = set()
    for start, end in pairwise(sorted({*opening, *closing, *edges})):
        covering = covering.difference(closing[start]).union(opening[start])
        slot = start * job.period
        if _too_many(covering, slot, rewinds) or (not covering and required and required[0] <= slot <= required[1]):
            yield slot, (end - 1) * job.period, len(covering)


def _too_many(places, slot, rewinds):
    return any(
        sum(each.to <= slot <= each.start and each.heard <= heard for each in rewinds) < earlier
        for earlier, heard in enumerate(sorted(places))
        if earlier
    )
