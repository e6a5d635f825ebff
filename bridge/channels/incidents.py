"""Finds out where the matter of a notification stands now."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta

from bridge.checks.registry import CheckRegistry
from bridge.config.current import CurrentConfig
from bridge.store.alert_history import AlertHistory
from bridge.store.notifications import CardState, Notification
from cron.clock import Clock
from cron.language import _
from cron.wording import worded_time

# A notification's time is cut to milliseconds.
_ROUNDING = timedelta(milliseconds=1)
# Long enough for a job's cards to follow. Later, the button of an earlier run would claim that answer too.
_ANSWER_IS_NEWS = timedelta(seconds=10)


@dataclass(frozen=True, slots=True)
class Standing:
    state: CardState
    text: str = ""
    """Says who answered, or that it is over."""
    keys: tuple[str, ...] = ()
    """The notification's alerts that are still open."""
    ended_by_answer: bool = False


class Incidents:
    def __init__(
        self, clock: Clock, current_config: CurrentConfig, registry: CheckRegistry, history: AlertHistory
    ) -> None:
        self._clock = clock
        self._current_config = current_config
        self._registry = registry
        self._history = history
        self._job_answers: dict[str | None, tuple[datetime, str]] = {}
        self.awaited: list[Callable[[Notification], bool]] = []
        """Each says whether the run that made a job's notification still waits for an answer."""

    def note_answer(self, job_id: str, by: str) -> None:
        self._job_answers[job_id] = self._clock.now(), by

    def standing(self, notification: Notification) -> Standing:
        if not (check_id := notification.check):
            is_awaited = any(awaits(notification) for awaits in self.awaited)
            return Standing("open") if is_awaited else self._end_of_job(notification)
        if not (keys := self._open_keys(notification, check_id)):
            return Standing("over", _("This alert is over."))
        state = self._registry.states[check_id]
        snoozes = {key: state.snoozed_until(key) for key in keys if not state.alerts[key].acknowledged}
        if not all(snoozes.values()):
            return Standing("open", keys=keys)
        key, until = next(iter(snoozes.items()), (keys[0], None))
        event = self._history.latest(check_id, key, "snoozed" if until else "acknowledged")
        name = (event and event.by) or _("somebody")
        if until:
            time = worded_time(until, self._current_config.config.timezone)
            return Standing("answered", _("Snoozed by {name} until {time}.", name=name, time=time), keys)
        return Standing("answered", _("Acknowledged by {name}.", name=name), keys)

    def _end_of_job(self, notification: Notification) -> Standing:
        time, by = self._job_answers.get(notification.job, (None, ""))
        if time and time >= max(self._clock.now() - _ANSWER_IS_NEWS, datetime.fromisoformat(notification.time)):
            return Standing("over", _("Acknowledged by {name}.", name=by), ended_by_answer=True)
        return Standing("over", _("This no longer needs an answer."))

    def _open_keys(self, notification: Notification, check_id: str) -> tuple[str, ...]:
        """Leaves out an alert that has opened since, which is another incident under the same key."""
        if (state := self._registry.states.get(check_id)) is None:
            return ()
        told, sent = {*(notification.keys or [notification.key or ""])}, datetime.fromisoformat(notification.time)
        keys = (key for key in state.alerts if key in told or self._current_config.redact(key) in told)
        openings = ((key, self._history.latest(check_id, key, "opened")) for key in keys)
        return tuple(key for key, opened in openings if opened is None or opened.time < sent + _ROUNDING)
