"""Makes a channel that cannot tell, or cannot hear, a problem of the bridge."""

from dataclasses import dataclass
from functools import partial

from bridge.channels.queue import Queues
from bridge.config.channels import Channel
from bridge.homeassistant.entity_adapter import PROBLEM as HOMEASSISTANT
from bridge.intake.adapter import Services
from bridge.store.key_value import KeyValueStore
from cron.clock import Timer
from cron.language import _

# Stands for the hearing of answers, where the other failures have their recipient.
_HEARING = "\0"


@dataclass(slots=True)
class _Failure:
    text: str
    timer: Timer | None = None
    """It runs while the failure may still pass unmentioned."""


def problem_id(channel: str) -> str:
    return f"channel:{channel}"


class ChannelFailures:
    """A failure to send stands until the channel delivers again or is edited, also across a restart."""

    def __init__(self, services: Services, queues: Queues) -> None:
        self.services = services
        self._queues = queues
        self._stored = KeyValueStore(services.database, "channel_failures")
        self._failures: dict[str, dict[str, _Failure]] = {}
        self._channels: dict[str, Channel] = services.current_config.config.channels

    def start(self) -> None:
        for name, texts in self._stored.everything().items():
            self._failures[name] = {to: _Failure(text) for to, text in texts.items()}
        self._follow_config()
        self.services.current_config.reloaded.connect(self._follow_config)

    def stop(self) -> None:
        for failure in (each for failures in self._failures.values() for each in failures.values()):
            if failure.timer:
                failure.timer.cancel()

    def is_failing(self, name: str) -> bool:
        return bool(self._failures.get(name, {}).keys() - {_HEARING})

    def is_idle_and_failing(self, name: str) -> bool:
        """Says whether it has failed, and has nothing left to show by that it works again."""
        return self.is_failing(name) and not self._queues.length(name)

    def cannot_send(self, name: str, to: str | None, reason: str, *, refused: bool) -> None:
        text = _("Messages cannot be sent by the channel {name}: {reason}.", name=name, reason=reason.rstrip("."))
        self._fail(name, to or "", text, at_once=refused)

    def sends(self, name: str, to: str | None) -> None:
        """Ends the failure for this recipient, and for any other for whom nothing waits any more."""
        others = self._failures.get(name, {}).keys() - {_HEARING, to or ""}
        self._end(name, {to or "", *(each for each in others if not self._queues.waits_for(name, each or None))})

    def cannot_hear(self, name: str, reason: str, *, refused: bool) -> None:
        reason = self.services.current_config.redact(reason).rstrip(".")
        text = _("Answers cannot be heard on the channel {name}: {reason}.", name=name, reason=reason)
        self._fail(name, _HEARING, text, at_once=refused)

    def hears(self, name: str) -> None:
        self._end(name, {_HEARING})

    def _fail(self, name: str, what: str, text: str, *, at_once: bool) -> None:
        failures = self._failures.setdefault(name, {})
        if (failure := failures.get(what)) is None:
            failure = failures[what] = _Failure(text)
            wait = self.services.current_config.config.notify.blind_after
            failure.timer = self.services.clock.call_later(wait, partial(self._confirm, name, failure))
        failure.text = text
        if at_once or failure.timer is None:
            self._confirm(name, failure)

    def _confirm(self, name: str, failure: _Failure) -> None:
        if failure.timer:
            failure.timer.cancel()
            failure.timer = None
        self._report(name)

    def _end(self, name: str, which: set[str]) -> None:
        failures = self._failures.get(name, {})
        if ended := [failures.pop(what) for what in which & failures.keys()]:
            for timer in filter(None, (failure.timer for failure in ended)):
                timer.cancel()
            self._report(name)

    def _report(self, name: str) -> None:
        confirmed = {what: failure.text for what, failure in self._failures[name].items() if failure.timer is None}
        of_sending = {what: text for what, text in confirmed.items() if what != _HEARING}
        if not of_sending:
            self._stored.pop(name, None)
        elif of_sending != self._stored.get(name):
            self._stored[name] = of_sending
        if confirmed:
            text = next(iter((of_sending or confirmed).values()))
            self.services.problems.report(problem_id(name), text, cause=self._cause(name))
        else:
            self.services.problems.clear(problem_id(name))

    def _cause(self, name: str) -> str | None:
        return HOMEASSISTANT if name in self._channels and self._channels[name].uses_homeassistant else None

    def _follow_config(self) -> None:
        before, self._channels = self._channels, self.services.current_config.config.channels
        for name, failures in self._failures.items():
            if name != "local" and (name not in self._channels or self._channels[name] != before.get(name)):
                self._end(name, set(failures))
            self._report(name)
