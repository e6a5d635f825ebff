"""What the broker will not take: the size limits that are known, and the topics that are affected."""

import asyncio
import json
import logging
import time
from bisect import bisect_right
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from bridge.util.encoding import to_json
from bridge.util.problems import Problems
from bridge.util.text import shorten
from cron.language import N_, _

log = logging.getLogger(__name__)

# A broker that hangs up on less than this objects to the topic, and not to the size.
MIN_SIZE_LIMIT_BYTES = 1024
# How long a size that was found out holds, and a single message counts as a problem.
REMEMBER_SECONDS = 3600.0
MAX_LISTED_TOPICS = 20
# How often in a row a large message that is sent only once may be unanswered when the broker hangs up.
MAX_UNANSWERED = 3
_HEADER_BYTES = 10
NOTE = " … [cut to fit the broker's size limit]"
_TEXT_FIELDS = ("output", "message", "error", "last_error", "reason")
# A check's state matters more than the whole list of its alerts.
_LIST_FIELDS = ("alerts",)


@dataclass
class _AffectedTopics:
    """One problem, for as long as any topic has it."""

    problems: Problems
    problem_id: str
    sentence: str
    reasons: dict[str, str] = field(default_factory=dict)
    timers: dict[str, asyncio.TimerHandle] = field(default_factory=dict)

    def add(self, topic: str, reason: str, *, expires: bool) -> None:
        if topic not in self.reasons and len(self.reasons) >= MAX_LISTED_TOPICS:
            return
        if self.reasons.get(topic) != reason:
            log.error(self.sentence.format(topic=topic, reason=reason))
        self.reasons[topic] = reason
        self._report(topic)
        if expires:
            self.timers[topic] = asyncio.get_running_loop().call_later(REMEMBER_SECONDS, self.discard, topic)

    def discard(self, topic: str) -> None:
        if self.reasons.pop(topic, None):
            self._report(topic)

    def _report(self, changed_topic: str) -> None:
        if timer := self.timers.pop(changed_topic, None):
            timer.cancel()
        if not self.reasons:
            self.problems.clear(self.problem_id)
            return
        topic, reason = next(iter(self.reasons.items()))
        topic = shorten(topic, 120)
        if len(self.reasons) > 1:
            topic = _("{topic} and other topics", topic=topic)
        self.problems.report(self.problem_id, _(self.sentence, topic=topic, reason=reason))


class Rejections:
    """`state` marks a retained topic of ours. Its problem lasts until the broker has taken it whole."""

    def __init__(self, problems: Problems) -> None:
        self._learnt_limits: dict[str, tuple[int, float]] = {}
        """By topic: the bytes, and until when they hold."""
        self._unanswered: dict[str, str] = {}
        self._unanswered_counts: Counter[str] = Counter()
        self._refused = _AffectedTopics(
            problems, "broker-publish", N_("The broker refused a message on {topic}: {reason}. Check its access rules.")
        )
        self._too_large = _AffectedTopics(
            problems,
            "broker-message-size",
            N_(
                "A message on {topic} is too large for the broker, so {reason}. "
                "Shorten it, or raise the broker's limit (Mosquitto: max_packet_size)."
            ),
        )

    def fit(
        self, topic: str, payload: str, announced_bytes: int | None, *, may_cut: bool = True, state: bool = False
    ) -> str | None:
        """Returns the payload as it can be sent, or None."""
        if announced_bytes is None and topic not in self._learnt_limits:
            return payload
        size = _packet_bytes(topic, payload)
        learnt, until = self._learnt_limits.get(topic, (size, 0))
        limit = min(announced_bytes or size, learnt if time.monotonic() < until else size)
        if size <= limit:
            return payload
        cut = shorten_payload(payload, limit - _packet_bytes(topic, "")) if may_cut else None
        self._too_large.add(topic, _("it was cut") if cut else _("it was not sent"), expires=not state)
        return cut

    def note_sent_once(self, topic: str, payload: str) -> None:
        """Notes a message that cannot be tried again on its own, and so is judged by the others on its topic."""
        if _packet_bytes(topic, payload) > MIN_SIZE_LIMIT_BYTES:
            self._unanswered[topic] = payload

    def note_disconnect(self) -> None:
        for topic, payload in self._unanswered.items():
            self._unanswered_counts[topic] += 1
            if self._unanswered_counts[topic] >= MAX_UNANSWERED:
                del self._unanswered_counts[topic]
                self.note_hang_up(topic, payload)
                self._too_large.add(topic, _("it was not sent"), expires=True)
        self._unanswered.clear()

    def note_answer(self, topic: str, refusal: str | None) -> None:
        if self._unanswered.pop(topic, None):
            del self._unanswered_counts[topic]
        if refusal is None:
            self._refused.discard(topic)
        else:
            self._refused.add(topic, refusal, expires=True)

    def note_whole_state(self, topic: str) -> None:
        self._too_large.discard(topic)

    def note_hang_up(self, topic: str, payload: str) -> bool:
        """Notes a message that is proven to end the connection. Returns whether a smaller one is worth trying.

        The size holds for this topic alone, because the broker may have objected to the topic after all.
        """
        size = _packet_bytes(topic, payload)
        if size <= MIN_SIZE_LIMIT_BYTES:
            self._learnt_limits.pop(topic, None)
            self._too_large.discard(topic)
            return False
        self._learnt_limits[topic] = max(size // 2, MIN_SIZE_LIMIT_BYTES), time.monotonic() + REMEMBER_SECONDS
        return True


def _packet_bytes(topic: str, payload: str) -> int:
    return _HEADER_BYTES + len(topic.encode()) + len(payload.encode())


def shorten_payload(payload: str, max_bytes: int) -> str | None:
    """Cuts the longest fields of a JSON payload, and sets `truncated`. Returns None if that is not enough."""
    try:
        fields = json.loads(payload)
    except ValueError:
        return None
    if not isinstance(fields, dict):
        return None
    names = [name for name in _TEXT_FIELDS if fields.get(name)]
    names += [name for name in _LIST_FIELDS if isinstance(fields.get(name), list)]
    fields["truncated"] = True
    for name in sorted(names, key=lambda name: _size(fields[name]), reverse=True):
        _cut_field(fields, name, max_bytes)
        if _size(fields) <= max_bytes:
            return to_json(fields)
    return None


def _cut_field(fields: dict[str, Any], name: str, max_bytes: int) -> None:
    whole = fields[name]
    if name in _TEXT_FIELDS and not isinstance(whole, str):
        whole = to_json(whole)

    def first(length: int) -> object:
        return whole[:length] + NOTE if isinstance(whole, str) else whole[:length]

    room = max_bytes - _size(fields | {name: ""}) + _size("")
    # By bisection, because a character takes from one to six bytes in JSON.
    too_long = bisect_right(range(min(len(whole), max_bytes)), room, key=lambda length: _size(first(length)))
    fields[name] = min(fields[name], first(max(too_long - 1, 0)), key=_size)


def _size(value: object) -> int:
    return len(to_json(value).encode())
