"""Acts on the press of a notification's button, whichever channel it came by, and finds out who has answered."""

import hashlib
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from bridge.checks.registry import CheckRegistry
from bridge.intake.adapter import Services
from bridge.notify.notifier import SNOOZE_FOR
from bridge.operations.table import Data, RequestError
from bridge.store.alert_history import AlertHistory
from bridge.store.key_value import KeyValueStore
from bridge.store.notifications import CardState, Notification, NotificationStore, ShownButton
from bridge.util.encoding import to_json
from bridge.util.text import one_line
from cron.duration import format_duration
from cron.language import _
from cron.wording import sentence, worded_time
from heartbeat.events import RunJob

log = logging.getLogger(__name__)

# For news that is no alert, such as the doorbell. Yesterday's "Open the door" must not open it.
BUTTONS_LAST = timedelta(hours=12)
MAX_PRESSES_KEPT = 1000
MAX_JOB_ANSWERS_KEPT = 200
_MAX_NAME_CHARACTERS = 100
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


@dataclass(frozen=True, slots=True)
class Answer:
    outcome: Literal["done", "repeated", "over", "refused", "unknown"]
    """`unknown` is a press for no notification of this channel, which may be another bridge's."""
    text: str
    """What to show to whoever pressed."""
    notification: Notification | None = None


@dataclass(slots=True)
class Answers:
    services: Services
    notifications: NotificationStore
    registry: CheckRegistry
    history: AlertHistory
    presses: KeyValueStore
    job_answers: KeyValueStore
    """Who answered a reminder or a drill, the newest first. The history of alerts does not have those."""
    awaited: Sequence[Callable[[Notification], bool]]
    """Each says whether the run that made a job's notification still waits for an answer."""

    def note_job_answer(self, job_id: str, by: str) -> None:
        answer = {"time": self.services.clock.now().timestamp(), "job": job_id, "by": by}
        self.job_answers["answers"] = [answer, *self.job_answers.get("answers", ())][:MAX_JOB_ANSWERS_KEPT]

    def press(
        self,
        channel: str | None,
        notification_id: str,
        button_id: str,
        by: str,
        *,
        snooze_for: timedelta = SNOOZE_FOR,
        refuse_job: str | None = None,
    ) -> Answer:
        """Acts at most once for a button, in one transaction, which joins any that is open.

        The caller must know that whoever pressed may do so. `refuse_job` is its reason not to run a job now.
        With no `channel`, the notification may be of any.
        """
        notification = self.notifications.find(notification_id, channel)
        button = (
            next((each for each in notification.buttons if each["id"] == button_id), None) if notification else None
        )
        if notification is None or button is None:
            return Answer("unknown", _("This alert is over."))
        if "suggestion" in button:
            return Answer("refused", _("Only the owner can accept or dismiss a suggestion."), notification)
        standing = self.standing(notification)
        # All who were told the same share its jobs, so that two people do not both toggle a door.
        shared = hashlib.sha256(to_json(notification.note).encode()).hexdigest()
        press = f"{shared if 'run' in button else notification.id}.{button_id}"
        if standing.state == "over":
            return Answer("over", standing.text, notification)
        if press in self.presses:
            return Answer("repeated", _("{name} has pressed that already.", name=self.presses[press][1]), notification)
        if "run" in button and refuse_job:
            return Answer("refused", refuse_job, notification)
        by = one_line(by, _MAX_NAME_CHARACTERS) or notification.channel
        with self.services.database.transaction():
            if refusal := self._act(notification, button, standing, by, snooze_for):
                return Answer("refused", refusal, notification)
            self._remember(press, by)
        log.info("%s pressed %s of notification %s", by, button_id, notification.id)
        if "run" in button:
            return Answer("done", _('"{title}" was started.', title=button["title"]), notification)
        return Answer("done", self.standing(notification).text, notification)

    async def decide(self, notification_id: str, button_id: str) -> str:
        """Accepts or dismisses a suggestion, and says how that went. The caller must know that the owner pressed."""
        notification = self.waiting_for(notification_id, button_id)
        if notification is None:
            return _("This button is too old.")
        body = {"id": notification.buttons[0]["suggestion"]}
        try:
            await self.services.operations.call(f"suggestion/{button_id}", body, by_owner=True)
        except RequestError as error:
            return sentence(str(error))
        return _("{id} is now in service.", **body) if button_id == "accept" else _("{id} was dismissed.", **body)

    def waiting_for(self, notification_id: str, button_id: str) -> Notification | None:
        """Returns the notification if it has that button, and nobody has answered it."""
        notification = self.notifications.find(notification_id)
        if notification and any(each["id"] == button_id for each in notification.buttons):
            return notification if self.standing(notification).state == "open" else None
        return None

    def standing(self, notification: Notification) -> Standing:
        """Finds out where the matter of a notification stands now."""
        if not notification.is_about_incident:
            is_old = self.services.clock.now() - datetime.fromisoformat(notification.time) > BUTTONS_LAST
            return Standing("over", _("This button is too old.")) if is_old else Standing("open")
        if not (check_id := notification.check):
            is_awaited = any(awaits(notification) for awaits in self.awaited)
            return Standing("open") if is_awaited else self._end_of_job(notification)
        if check_id not in self.registry.states:
            return Standing("over", _("Its check is no longer in service, so the problem may still be there."))
        if not (keys := self._open_keys(notification, check_id)):
            return Standing("over", _("This alert is over."))
        state = self.registry.states[check_id]
        snoozes = {key: state.snoozed_until(key) for key in keys if not state.alerts[key].acknowledged}
        if not all(snoozes.values()):
            return Standing("open", keys=keys)
        key, until = next(iter(snoozes.items()), (keys[0], None))
        event = self.history.latest(check_id, key, "snoozed" if until else "acknowledged")
        name = (event and event.by) or _("somebody")
        if until:
            time = worded_time(until, self.services.current_config.config.timezone)
            return Standing("answered", _("Snoozed by {name} until {time}.", name=name, time=time), keys)
        return Standing("answered", _("Acknowledged by {name}.", name=name), keys)

    def _end_of_job(self, notification: Notification) -> Standing:
        since = max(self.services.clock.now() - _ANSWER_IS_NEWS, datetime.fromisoformat(notification.time)).timestamp()
        for answer in self.job_answers.get("answers", ()):
            if answer["job"] == notification.job and answer["time"] >= since:
                return Standing("over", _("Acknowledged by {name}.", name=answer["by"]), ended_by_answer=True)
        return Standing("over", _("This no longer needs an answer."))

    def _open_keys(self, notification: Notification, check_id: str) -> tuple[str, ...]:
        """Leaves out an alert that has opened since, which is another incident under the same key."""
        state = self.registry.states[check_id]
        told, sent = {*(notification.keys or [notification.key or ""])}, datetime.fromisoformat(notification.time)
        keys = (key for key in state.alerts if key in told or self.services.current_config.redact(key) in told)
        openings = ((key, self.history.latest(check_id, key, "opened")) for key in keys)
        return tuple(key for key, opened in openings if opened is None or opened.time < sent + _ROUNDING)

    def _act(
        self, notification: Notification, button: ShownButton, standing: Standing, by: str, snooze_for: timedelta
    ) -> str | None:
        """Returns why it could not, if so."""
        if "run" in button:
            return self._run_job(button["run"], notification, standing, by)
        body: Data = {"id": notification.check or notification.job, "by": by}
        if notification.check and any(standing.keys):
            body["keys"] = list(standing.keys)
        if button["id"] == "snooze":
            body["for"] = format_duration(snooze_for)
        try:
            self.services.operations.call_now(f"{'check' if notification.check else 'job'}/{button['id']}", body)
        except RequestError as error:
            return str(error)
        return None

    def _run_job(self, job_id: str, notification: Notification, standing: Standing, by: str) -> str | None:
        keys = standing.keys or notification.keys or [notification.key or ""]
        check_id = notification.check
        alerts = [self.registry.facts_of(check_id, key, notification.message) if check_id else None for key in keys]
        runs = self.registry.run_jobs((RunJob(job_id, alert) for alert in alerts), by)
        if any(run is None or run.was_refused for run in runs):
            return _("The job {job} was not run, because it is paused, busy or gone.", job=job_id)
        return None

    def _remember(self, press: str, by: str) -> None:
        self.presses[press] = [self.services.clock.now().timestamp(), by]
        if len(self.presses) > MAX_PRESSES_KEPT:
            for old, _press in sorted(self.presses.everything().items(), key=lambda each: each[1])[:100]:
                del self.presses[old]
