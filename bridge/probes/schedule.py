"""Keeps each probe on its time, and gives the intake its results.

When the home's connection is down, that is one problem and not an alert for each site. So when a host outside the home
stops answering, its result is held back while a few other outside hosts are contacted, all of which the owner has
named. If none of those answers either, the probe is blind and not down.
"""

import asyncio
import logging
from collections.abc import Awaitable, Iterable
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial
from heapq import nlargest
from itertools import islice

from bridge.intake.adapter import Services
from bridge.probes.connection import is_address, looks_public
from bridge.probes.prober import Prober, Result
from cron.clock import Timer
from cron.language import _
from heartbeat.kinds.probe import HttpWatch, NetworkWatch, ProbeWatch
from heartbeat.values.latest import Observation
from heartbeat.values.reading import Reading, Source
from heartbeat.values.trust import STATE

log = logging.getLogger(__name__)

MAX_A_MINUTE = 3000
"""A probe that runs less often counts as one, so this also limits their number."""
MAX_WITNESSES = 3
RETRY_AFTER = timedelta(minutes=1)
"""After no answer, so that one mishap of a rare probe does not stand for hours."""
INTERNET, OVER_THE_LIMIT = "internet", "probes"

_MINUTE = timedelta(minutes=1)
# A few at a time share one wake-up of the process. Many would hold up an alarm.
_BATCH, _BETWEEN_BATCHES = 5, timedelta(milliseconds=100)


@dataclass(slots=True, eq=False)
class _Probe:
    watch: ProbeWatch
    """It asks for all that its `watches` need."""
    watches: list[ProbeWatch]
    due: timedelta = timedelta()
    timer: Timer | None = None
    task: asyncio.Task[None] | None = None
    last: Result | None = None
    """The last result that the intake was given."""
    last_at: timedelta = timedelta()
    problem: tuple[str, str] | None = None

    @property
    def is_without_internet(self) -> bool:
        return self.problem is not None and self.problem[0] == INTERNET

    @property
    def stands_for_internet(self) -> bool:
        return isinstance(self.watch, NetworkWatch) and self.watch.internet

    @property
    def was_cut_off(self) -> bool:
        return self.last is not None and self.last.is_cut_off


class Schedule:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._clock = services.clock
        self._intake = services.intake
        self._prober = Prober(services.current_config)
        self._probes: dict[Source, _Probe] = {}
        self._blind: dict[_Probe, tuple[str, str]] = {}
        self._reported: set[str] = set()
        self._contacts: dict[NetworkWatch, asyncio.Task[Result]] = {}
        self._for_internet: list[_Probe] = []
        self._waiting: dict[_Probe, None] = {}
        self._batch_timer: Timer | None = None
        self._ended = asyncio.Event()

    async def until_each_has_run(self) -> None:
        while not all(probe.last or probe.problem for probe in self._probes.values()):
            self._ended.clear()
            await self._ended.wait()

    def follow(self, watches: Iterable[ProbeWatch]) -> None:
        """Starts the probes that are new or changed, and ends those that nobody wants."""
        by_source: dict[Source, list[ProbeWatch]] = {}
        for watch in sorted(watches, key=lambda each: isinstance(each, NetworkWatch) and not each.trusted):
            by_source.setdefault(Source(watch.kind, watch.description), []).append(watch)
        before, self._probes = self._probes, {}
        rate, new, left_out = 0.0, [], []
        for source, sharing in by_source.items():
            probe = _Probe(_merged(sharing), sharing)
            rate += max(_MINUTE / probe.watch.every, 1)
            if rate > MAX_A_MINUTE:
                left_out.append(probe)
            elif source in before and before[source].watches == sharing:
                self._probes[source] = before.pop(source)
            else:
                self._probes[source] = probe
                new.append(probe)
        for probe in before.values():
            self._cancel(probe)
        self._for_internet = [probe for probe in self._probes.values() if probe.stands_for_internet]
        kept = set(self._probes.values())
        self._set_problem([probe for probe in self._blind if probe not in kept], None)
        message = _("Some probes are not made, since all together may run {limit} times a minute.", limit=MAX_A_MINUTE)
        self._set_problem(left_out, (OVER_THE_LIMIT, message))
        self._start_soon(new)

    def stop(self) -> None:
        for probe in self._probes.values():
            self._cancel(probe)
        self._prober.close()

    def _start_soon(self, probes: Iterable[_Probe]) -> None:
        for probe in (each for each in probes if each.task is None):
            self._cancel(probe)
            self._waiting[probe] = None
        if self._batch_timer is None:
            self._start_batch()

    def _start_batch(self) -> None:
        """Counts from when a batch did start, so that none pile up while the bridge is busy starting."""
        for probe in list(islice(self._waiting, _BATCH)):
            del self._waiting[probe]
            probe.due = self._clock.elapsed()
            self._start(probe)
        self._batch_timer = self._clock.call_later(_BETWEEN_BATCHES, self._start_batch) if self._waiting else None

    def _start(self, probe: _Probe) -> None:
        probe.task = self._services.tasks.spawn(self._run(probe), "probe")

    def _cancel(self, probe: _Probe) -> None:
        self._waiting.pop(probe, None)
        if probe.timer:
            probe.timer.cancel()
        if probe.task:
            probe.task.cancel()

    async def _run(self, probe: _Probe) -> None:
        result = await _contained(self._prober.probe(probe.watch))
        if result.is_cut_off and not probe.was_cut_off and not probe.stands_for_internet:
            if silent := await self._silent_witnesses(probe, result):
                result = Result(problem=(INTERNET, _no_connection([probe.watch, *silent])))
            elif probe.is_without_internet:  # The connection may have come back only after this attempt.
                result = await _contained(self._prober.probe(probe.watch))
        self._take(probe, result)
        every = probe.watch.every if result.has_answer else min(probe.watch.every, RETRY_AFTER)
        probe.task = None
        self._ended.set()
        now = self._clock.elapsed()
        probe.due += every * (max(now - probe.due, timedelta()) // every + 1)
        probe.timer = self._clock.call_later(probe.due - now, partial(self._start, probe))

    def _take(self, probe: _Probe, result: Result) -> None:
        if result.problem:
            if probe.problem is None or probe.problem[0] != result.problem[0]:
                self._set_problem([probe], result.problem)
                self._start_soon(each for each in self._for_internet if not (each.was_cut_off or each.problem))
            return
        was_cut_off = probe.was_cut_off
        if result.fault and (probe.last is None or probe.last.fault != result.fault):
            log.warning("%s cannot be probed: %s", probe.watch.description, result.fault)
        probe.last, probe.last_at = result._replace(value=None), self._clock.elapsed()
        reading = Reading(result.value, self._intake.now(), fault=result.fault)
        with self._intake.gathering():
            self._intake.take(Observation(Source(probe.watch.kind, probe.watch.description), reading, STATE))
            if probe.problem or probe.stands_for_internet:
                self._set_problem([probe], None)
        if result.reach == "internet" and was_cut_off and probe.stands_for_internet:
            self._start_soon([each for each in self._blind if each.is_without_internet])

    async def _silent_witnesses(self, probe: _Probe, failure: Result) -> list[NetworkWatch]:
        """Returns the other outside hosts that it has tried, if none of them answers."""
        witnesses = self._witnesses(probe, by_name=failure.reach == "no name")
        results = []
        for contact in asyncio.as_completed([self._contact(each) for each in witnesses]):
            results.append(await contact)
            if results[-1].reach == "internet":
                return []
        return witnesses if any(result.is_cut_off for result in results) else []

    def _witnesses(self, probe: _Probe, *, by_name: bool) -> list[NetworkWatch]:
        """Chooses those that answered last. One that was down already proves nothing, nor does an address of DNS."""
        assert isinstance(probe.watch, NetworkWatch)
        found: dict[str, tuple[timedelta, NetworkWatch]] = {}
        for other in self._probes.values():
            if isinstance(watch := other.watch, NetworkWatch) and not (by_name and is_address(watch.target.host)):
                is_outside = other.last.reach != "home" if other.last else looks_public(watch.target.host)
                if is_outside and (other.stands_for_internet or not other.was_cut_off):
                    found[watch.target.host] = other.last_at, watch
        found.pop(probe.watch.target.host, None)
        return [watch for _at, watch in nlargest(MAX_WITNESSES, found.values(), key=lambda each: each[0])]

    def _contact(self, watch: NetworkWatch) -> "asyncio.Task[Result]":
        """All probes that fail together wait for the same attempt."""
        if watch not in self._contacts:
            self._contacts[watch] = self._services.tasks.spawn(_contained(self._prober.contact(watch)), "witness")
            self._contacts[watch].add_done_callback(lambda _task: self._contacts.pop(watch))
        return self._contacts[watch]

    def _set_problem(self, probes: list[_Probe], problem: tuple[str, str] | None) -> None:
        """Makes these probes blind or lets them see, and reports each problem once for all that have it."""
        for probe in probes:
            probe.problem = problem
            if problem:
                self._blind[probe] = problem
            else:
                self._blind.pop(probe, None)
        cause = problem and problem[1].removesuffix(".")
        self._intake.set_sight({watch: cause for probe in probes for watch in probe.watches})
        messages = dict(reversed(self._blind.values()))
        if any(probe.was_cut_off for probe in self._for_internet):
            messages.pop(INTERNET, None)
        for problem_id in self._reported - messages.keys():
            self._services.problems.clear(problem_id)
        for problem_id, message in messages.items():
            self._services.problems.report(problem_id, message, grace=problem_id == INTERNET)
        self._reported = set(messages)


async def _contained(attempt: Awaitable[Result]) -> Result:
    """Nothing that a stranger's server sends may end the bridge. An error's own text may hold the address."""
    try:
        return await attempt
    except Exception as error:
        return Result(fault=_("it failed with {error}", error=type(error).__name__))


def _merged(watches: list[ProbeWatch]) -> ProbeWatch:
    """Returns a watch that asks for all that these need."""
    watch = replace(watches[0], every=min(w.every for w in watches), timeout=max(w.timeout for w in watches))
    if isinstance(watch, NetworkWatch):
        watch = replace(watch, internet=any(each.internet for each in watches if isinstance(each, NetworkWatch)))
    if isinstance(watch, HttpWatch):
        watch = replace(watch, reads=frozenset().union(*(w.reads for w in watches if isinstance(w, HttpWatch))))
    return watches[0] if watch == watches[0] else watch


def _no_connection(watches: list[ProbeWatch]) -> str:
    names = ", ".join(sorted(watch.given_names[0] for watch in watches))
    return _("The home's internet connection or its DNS seems to be down: none of {names} can be reached.", names=names)
