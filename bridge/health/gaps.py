"""Notices a time in which the bridge did not run or did not see, and tells of it.

A gap is measured from one answer of the broker to the next, so a stop, a connection that died in silence and an outage
add up, though each alone is too short to be told.
"""

import asyncio
import logging
import os
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import get_args

from bridge.config.current import CurrentConfig
from bridge.mqtt.broker import Broker
from bridge.mqtt.session import Overflow, QueueLoss
from bridge.notify.problem_notices import ProblemNotices
from bridge.util.polling import until_next_poll
from bridge.util.tasks import wait_at_most
from cron.clock import Clock, StepDetector
from cron.language import N_, _
from cron.wording import worded_duration, worded_time

log = logging.getLogger(__name__)

MAX_POLL = timedelta(seconds=2)
# The beginning of a gap is known to within this part of `blind_after`.
_MARKS_IN_BLIND_AFTER = 8
_CONNECT_SECONDS = 5
# A clock that shows less has not been set since the boot.
_EARLIEST = datetime(2020, 1, 1, tzinfo=UTC)
_BROKER_PROBLEM = "broker"
_UNSTABLE_PROBLEM = "broker-unstable"
_QUEUE_LOSSES: dict[QueueLoss, str] = {
    "lost": N_(
        "What sensors sent meanwhile is lost, because the broker did not keep it. "
        "Mosquitto keeps it through a restart if its config has `persistence true`."
    ),
    "maybe_lost": N_("What sensors sent meanwhile may be lost, because the broker may not have kept it."),
    "full": N_(
        "A part of what sensors sent meanwhile is lost, most likely because it was more than the broker keeps. "
        "Mosquitto keeps more with a higher `max_queued_messages`."
    ),
    "maybe_full": N_("Sensors sent so much meanwhile that the broker may not have kept all of it."),
}
ALIVE_FILE = "alive"
_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")
_MAX_DRIFT = timedelta(seconds=1)


class AliveFile:
    """Tells the next start how long the bridge was away. Its modification time is the mark, which needs no room.

    Its text names the boot of the host, and when that was by the clock of the mark.
    """

    def __init__(self, folder: Path, clock: Clock) -> None:
        self._path = folder / ALIVE_FILE
        self._clock = clock
        self.last_alive: datetime | None = None
        """Before this start."""
        self.host_rebooted = False

    def load(self) -> None:
        with suppress(OSError):
            self.last_alive = datetime.fromtimestamp(self._path.stat().st_mtime, UTC)
            step = self._clock_step()
            self.host_rebooted = step is None
            if step and step < -_MAX_DRIFT and _boot_id():  # it would hide as much of the gap
                self.last_alive += step

    def mark(self, moment: datetime) -> None:
        """Ignores a disk that fails, which the store reports."""
        with suppress(OSError):
            step = self._clock_step()
            if step is None or abs(step) > _MAX_DRIFT:
                self._path.write_text(f"{_boot_id()} {self._boot_time().isoformat()}", encoding="ascii")
        with suppress(OSError):
            os.utime(self._path, (moment.timestamp(), moment.timestamp()))

    def _boot_time(self) -> datetime:
        return self._clock.now() - self._clock.elapsed()

    def _clock_step(self) -> timedelta | None:
        """Returns how far the clock was set since the text was written, or None unless that was in this boot."""
        with suppress(OSError, ValueError, TypeError):
            boot_id, _, boot_time = self._path.read_text(encoding="ascii").rpartition(" ")
            if boot_id == _boot_id():
                return self._boot_time() - datetime.fromisoformat(boot_time)
        return None


def _boot_id() -> str:
    """Returns an empty text on a system that has none."""
    try:
        return _BOOT_ID.read_text(encoding="ascii").strip()
    except OSError:
        return ""


class Gaps:
    def __init__(
        self, clock: Clock, current_config: CurrentConfig, alive: AliveFile, broker: Broker, notices: ProblemNotices
    ) -> None:
        self._clock = clock
        self._host = Clock()
        """Polling is on the host's own clock, as the sleep is."""
        self._current_config = current_config
        self._alive = alive
        self._broker = broker
        self._notices = notices
        self._started = clock.elapsed()
        self._next_poll = self._host.elapsed()
        self._covered = self._host.elapsed()
        """Up to then, the bridge has either seen, or told that it did not."""
        self._allowed = timedelta.max
        """The `blind_after` of that time. Nothing can be missed before the very first connection."""
        self._last_mark: datetime | None = None
        self._question_due = asyncio.Event()
        self._untold_stop: str | None = None
        """The sentence on a stop. It waits for the broker, so that one notice can say what became of the queue."""
        self._includes_restart = False
        """Whether the time that is not covered yet began with a short stop of the bridge."""
        self._awaits_clock = False
        """Whether the gap before the start can be measured only once the clock has been set."""
        self.queue_lost: datetime | None = None
        """When the broker was last found to have lost the session of the watched topics."""

    async def run(self) -> None:
        self._started = self._clock.elapsed()
        steps = StepDetector(self._clock)
        self._review_start()
        self._broker.sight_changed.connect(self._note_sight)
        self._notices.recovered.connect(self._note_recovery)
        self._next_poll = self._host.elapsed()
        self._question_due.set()
        asking = asyncio.create_task(self._ask_broker())
        try:
            while not asking.done():
                pause = min(self._mark_interval, MAX_POLL)
                self._next_poll = self._host.elapsed() + pause
                await until_next_poll(pause.total_seconds())
                self._poll(steps.take())
            asking.result()
        finally:
            asking.cancel()
            has_answered = not self._question_due.is_set() and self._uncovered < self._blind_after
            if not self._untold_stop and (has_answered or self._notices.is_told(_BROKER_PROBLEM)):
                self._cover()

    def stop(self) -> None:
        """Marks again, since the data folder may be a new one. A gap that is not told yet waits for the next start."""
        if self._last_mark:
            self._alive.mark(self._last_mark)

    @property
    def _blind_after(self) -> timedelta:
        return self._current_config.config.notify.blind_after

    @property
    def _mark_interval(self) -> timedelta:
        return self._blind_after / _MARKS_IN_BLIND_AFTER

    @property
    def _uncovered(self) -> timedelta:
        return self._host.elapsed() - self._covered

    @property
    def _start(self) -> datetime:
        """By the clock as it is now."""
        return self._clock.now() - (self._clock.elapsed() - self._started)

    def _poll(self, step: timedelta | None) -> None:
        self._review_suspension()
        if self._awaits_clock:
            self._review_clock(was_set=step is not None)
        if step and not self._untold_stop:
            self._mark(self._clock.now() - self._uncovered)
        if self._uncovered >= self._mark_interval:
            self._question_due.set()
            if self._notices.is_told(_BROKER_PROBLEM):
                self._cover()

    def _note_sight(self) -> None:
        if self._broker.queue_loss:
            self._question_due.set()

    async def _ask_broker(self) -> None:
        while True:
            await self._question_due.wait()
            await self._broker.confirm_sight()
            if self._untold_stop or self._broker.queue_loss:  # By then it is known which values are in doubt.
                await wait_at_most(self._broker.until_subscribed(), _CONNECT_SECONDS)
            self._question_due.clear()
            self._review_suspension()
            is_long = self._uncovered >= max(self._allowed, self._blind_after)
            # A broker that crashes in a loop loses its queue each time, so that is told once, when the drops end.
            loss_is_due = self._broker.queue_loss and not self._notices.is_told(_UNSTABLE_PROBLEM)
            if self._untold_stop:
                self._tell_of_stop(self._untold_stop)
            elif self._notices.is_told(_BROKER_PROBLEM):
                self._end_told_outage()
            elif is_long or loss_is_due:
                self._tell_of_absence()
            self._cover()

    def _note_recovery(self, problem_id: str) -> None:
        if problem_id == _BROKER_PROBLEM:
            self._end_told_outage()
            self._cover()
        elif problem_id == _UNSTABLE_PROBLEM and self._broker.queue_loss:
            self._tell(_("The bridge kept losing its connection to the broker."))

    def _end_told_outage(self) -> None:
        """Tells only of a full queue, which has a cause and cure of its own. A lost one goes with the outage."""
        if self._broker.queue_loss in get_args(Overflow) and not self._notices.is_told(_UNSTABLE_PROBLEM):
            self._tell(_("The bridge had no connection to the broker for a while."))
        self._review_session()

    def _review_session(self) -> None:
        if loss := self._broker.queue_loss:
            log.warning("The bridge was away from the broker. %s", _QUEUE_LOSSES[loss])
            if loss == "lost":
                self.queue_lost = self._clock.now()
            self._broker.forget_queue_loss()

    def _cover(self) -> None:
        if self._untold_stop:
            self._tell_of_stop(self._untold_stop)
        self._covered = self._host.elapsed()
        self._includes_restart = False
        self._allowed = self._blind_after
        self._mark(self._clock.now())

    def _mark(self, moment: datetime) -> None:
        self._last_mark = moment
        self._alive.mark(moment)

    def _review_suspension(self) -> None:
        overslept = self._host.elapsed() - self._next_poll
        if overslept >= self._blind_after:
            span = self._span_of_last(overslept)
            self._notices.tell_past(
                "gap", _("The bridge was suspended {span}. What happened meanwhile may have been missed.", span=span)
            )
            self._next_poll = self._host.elapsed()
            self._cover()

    def _review_start(self) -> None:
        last = self._alive.last_alive
        self._covered = self._host.elapsed()
        if last is None:
            self._mark(self._clock.now())
        elif self._start - last >= self._blind_after:
            self._untold_stop = self._stop_since(last)
        else:
            # A host without a hardware clock boots in 1970, or at about the time at which it went down.
            self._awaits_clock = self._alive.host_rebooted or self._start < last - MAX_POLL
            self._covered -= max(self._start - last, timedelta())
            self._includes_restart = True
            self._allowed = self._blind_after

    def _review_clock(self, *, was_set: bool) -> None:
        last = self._alive.last_alive
        assert last is not None
        if self._start < last - MAX_POLL:
            if self._alive.host_rebooted and self._clock.elapsed() - self._started >= self._blind_after:
                self._awaits_clock = False
                self._tell_of_stop(_("The bridge was not running for an unknown time, because its clock is behind."))
        elif was_set:
            self._awaits_clock = False
            if self._start - last >= self._blind_after:
                self._tell_of_stop(self._stop_since(last))

    def _span_of_last(self, length: timedelta) -> str:
        return self._span(self._clock.now() - length, self._clock.now())

    def _span(self, start: datetime, end: datetime) -> str:
        zone = self._current_config.config.timezone
        if start < _EARLIEST:
            return _("for an unknown time, until {time}", time=worded_time(end, zone))
        return _("for {duration}, from {time}", duration=worded_duration(end - start), time=worded_time(start, zone))

    def _stop_since(self, last_alive: datetime) -> str:
        return _("The bridge was not running {span}.", span=self._span(last_alive, self._start))

    def _tell_of_stop(self, sentence: str) -> None:
        self._untold_stop = None
        self._tell(sentence)

    def _tell_of_absence(self) -> None:
        span = self._span_of_last(self._uncovered)
        if self._includes_restart:
            self._tell(_("The bridge was restarted, and could not watch the home {span}.", span=span))
        else:
            self._tell(_("The bridge had no connection to the broker {span}.", span=span))

    def _tell(self, sentence: str) -> None:
        if loss := self._broker.queue_loss:
            outcome = _(_QUEUE_LOSSES[loss])
        elif self._broker.session_resumed:
            outcome = _(
                "The messages that the broker kept meanwhile have been checked. "
                "It does not keep those of every sensor, so something may have been missed."
            )
        else:
            outcome = _("What happened meanwhile may have been missed.")
        self._notices.tell_gap(f"{sentence} {outcome}")
        self._review_session()
