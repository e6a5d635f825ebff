"""Finds out where the matter of a notification stands now."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta

from bridge.checks.registry import CheckRegistry
from bridge.config.current import CurrentConfig
from bridge.store.alert_history import AlertHistory
from bridge.store.notifications import CardState, Notification
from cron.clock import readable
from cron.language import _

# A notification's time is cut to milliseconds.
_ROUNDING = timedelta(milliseconds=1)


@dataclass(frozen=True, slots=True)
class Standing:
    state: CardState
    text: str = ""
    """Says who answered, or that it is over."""
    keys: tuple[str, ...] = ()
    """The notification's alerts that are still open."""


class Incidents:
    def __init__(self, current_config: CurrentConfig, registry: CheckRegistry, history: AlertHistory) -> None:
        self._current_config = current_config
        self._registry = registry
        self._history = history
        self.awaited: list[Callable[[Notification], bool]] = []
        """Each says whether the run that made a job's notification still waits for an answer."""

    def standing(self, notification: Notification) -> Standing:
        if not (check_id := notification.check):
            is_awaited = any(awaits(notification) for awaits in self.awaited)
            return Standing("open") if is_awaited else Standing("over", _("This no longer needs an answer."))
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
            time = readable(until, self._current_config.config.timezone)
            return Standing("answered", _("Snoozed by {name} until {time}.", name=name, time=time), keys)
        return Standing("answered", _("Acknowledged by {name}.", name=name), keys)

    def _open_keys(self, notification: Notification, check_id: str) -> tuple[str, ...]:
        """Leaves out an alert that has opened since, which is another incident under the same key."""
        if (state := self._registry.states.get(check_id)) is None:
            return ()
        told, sent = {*(notification.keys or [notification.key or ""])}, datetime.fromisoformat(notification.time)
        keys = (key for key in state.alerts if key in told or self._current_config.redact(key) in told)
        openings = ((key, self._history.latest(check_id, key, "opened")) for key in keys)
        return tuple(key for key, opened in openings if opened is None or opened.time < sent + _ROUNDING)
