"""The buttons of a notification."""

from datetime import timedelta

from bridge.config.job import Job
from bridge.store.notifications import Notification, ShownButton
from cron.decision import Note
from cron.language import _

SNOOZE_FOR = timedelta(hours=4)


def buttons_of(note: Note, job: Job) -> list[ShownButton]:
    """Lists them by importance, since a phone may show only three."""
    if note.suggestion:
        titles = {"accept": _("Accept"), "dismiss": _("Dismiss")}
        return [ShownButton(id=verb, title=title, suggestion=note.suggestion) for verb, title in titles.items()]
    own = note.buttons or (job.buttons if is_jobs_own(note) else ())
    buttons = [ShownButton(id=str(number), title=each.title, run=each.run) for number, each in enumerate(own, 1)]
    is_open = note.kind == "alert" or (note.check and note.kind == "reminder")
    if is_open and not (note.tag or "").startswith("notice."):  # a check with `once` leaves no alert open
        snooze = [ShownButton(id="snooze", title=_("Snooze 4h"))] if note.check else []
        return [ShownButton(id="ack", title=_("Acknowledge")), *buttons, *snooze]
    if (job.remind or job.timing.is_chore) and is_jobs_own(note):
        return [ShownButton(id="done", title=_("Done")), *buttons]
    return buttons


def is_jobs_own(note: Note) -> bool:
    """Says whether it is what a job has to tell, and no news about the job or of a check."""
    return not note.check and note.kind in ("message", "reminder")


def is_about_incident(notification: Notification) -> bool:
    """Says whether it is of an alert, a reminder or a drill, which waits for an answer and has an end."""
    return bool(notification.update) or any(
        each.keys().isdisjoint(("run", "suggestion")) for each in notification.buttons
    )
