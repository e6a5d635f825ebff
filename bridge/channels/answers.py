"""Acts on the press of a notification's button, whichever channel it came by."""

import hashlib
import logging
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from bridge.channels.incidents import Incidents, Standing
from bridge.checks.registry import CheckRegistry
from bridge.notify.buttons import SNOOZE_FOR, is_about_incident
from bridge.operations.table import Data, Operations, RequestError
from bridge.store.database import Database
from bridge.store.key_value import KeyValueStore
from bridge.store.notifications import Notification, NotificationStore, ShownButton
from bridge.util.encoding import to_json
from bridge.util.text import one_line
from cron.clock import Clock
from cron.duration import format_duration
from cron.language import _
from cron.wording import sentence
from heartbeat.events import RunJob

log = logging.getLogger(__name__)

# For news that is no alert, such as the doorbell. Yesterday's "Open the door" must not open it.
BUTTONS_LAST = timedelta(hours=12)
MAX_PRESSES_KEPT = 1000
_MAX_NAME_CHARACTERS = 100


@dataclass(frozen=True, slots=True)
class Answer:
    outcome: Literal["done", "repeated", "over", "refused", "unknown"]
    """`unknown` is a press for no notification of this channel, which may be another bridge's."""
    text: str
    """What to show to whoever pressed."""
    notification: Notification | None = None


class Answers:
    def __init__(
        self,
        clock: Clock,
        database: Database,
        notifications: NotificationStore,
        operations: Operations,
        incidents: Incidents,
        registry: CheckRegistry,
    ) -> None:
        self._clock = clock
        self.database = database
        self._notifications = notifications
        self._operations = operations
        self._incidents = incidents
        self._registry = registry
        self._presses = KeyValueStore(database, "presses")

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
        notification = self._notifications.find(notification_id, channel)
        button = (
            next((each for each in notification.buttons if each["id"] == button_id), None) if notification else None
        )
        if notification is None or button is None:
            return Answer("unknown", _("This alert is over."))
        if "suggestion" in button:
            return Answer("refused", _("Only the owner can accept or dismiss a suggestion."), notification)
        standing = self._standing(notification)
        # All who were told the same share its jobs, so that two people do not both toggle a door.
        shared = hashlib.sha256(to_json(notification.note).encode()).hexdigest()
        press = f"{shared if 'run' in button else notification.id}.{button_id}"
        if standing.state == "over":
            return Answer("over", standing.text, notification)
        if press in self._presses:
            return Answer("repeated", _("{name} has pressed that already.", name=self._presses[press][1]), notification)
        if "run" in button and refuse_job:
            return Answer("refused", refuse_job, notification)
        by = one_line(by, _MAX_NAME_CHARACTERS) or notification.channel
        with self.database.transaction():
            if refusal := self._act(notification, button, standing, by, snooze_for):
                return Answer("refused", refusal, notification)
            self._remember(press, by)
        log.info("%s pressed %s of notification %s", by, button_id, notification.id)
        if "run" in button:
            return Answer("done", _('"{title}" was started.', title=button["title"]), notification)
        return Answer("done", self._standing(notification).text, notification)

    async def decide(self, notification_id: str, button_id: str) -> str:
        """Accepts or dismisses a suggestion, and says how that went. The caller must know that the owner pressed."""
        notification = self.waiting_for(notification_id, button_id)
        if notification is None:
            return _("This button is too old.")
        body = {"id": notification.buttons[0]["suggestion"]}
        try:
            await self._operations.call(f"suggestion/{button_id}", body, by_owner=True)
        except RequestError as error:
            return sentence(str(error))
        return _("{id} is now in service.", **body) if button_id == "accept" else _("{id} was dismissed.", **body)

    def waiting_for(self, notification_id: str, button_id: str) -> Notification | None:
        """Returns the notification if it has that button, and nobody has answered it."""
        notification = self._notifications.find(notification_id)
        if notification and any(each["id"] == button_id for each in notification.buttons):
            return notification if self._standing(notification).state == "open" else None
        return None

    def _standing(self, notification: Notification) -> Standing:
        if is_about_incident(notification):
            return self._incidents.standing(notification)
        if self._clock.now() - datetime.fromisoformat(notification.time) > BUTTONS_LAST:
            return Standing("over", _("This button is too old."))
        return Standing("open")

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
            self._operations.call_now(f"{'check' if notification.check else 'job'}/{button['id']}", body)
        except RequestError as error:
            return str(error)
        return None

    def _run_job(self, job_id: str, notification: Notification, standing: Standing, by: str) -> str | None:
        keys = standing.keys or notification.keys or [notification.key or ""]
        check_id = notification.check
        alerts = [self._registry.facts_of(check_id, key, notification.message) if check_id else None for key in keys]
        runs = self._registry.run_jobs((RunJob(job_id, alert) for alert in alerts), by)
        if any(run is None or run.was_refused for run in runs):
            return _("The job {job} was not run, because it is paused, busy or gone.", job=job_id)
        return None

    def _remember(self, press: str, by: str) -> None:
        self._presses[press] = [self._clock.now().timestamp(), by]
        if len(self._presses) > MAX_PRESSES_KEPT:
            for old, _press in sorted(self._presses.everything().items(), key=lambda each: each[1])[:100]:
                del self._presses[old]
