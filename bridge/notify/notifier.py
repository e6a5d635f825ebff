"""Makes a notification of a note for each of its channels, and holds it through the quiet hours if it can wait."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from bridge.config.current import CurrentConfig
from bridge.config.definition import adhoc_job
from bridge.config.job import Job
from bridge.store.database import Database
from bridge.store.key_value import KeyValueStore
from bridge.store.notifications import Notification, NotificationStore, ShownButton
from bridge.store.outbox import Outbox
from bridge.util.encoding import to_json
from bridge.util.redaction import Secret
from bridge.util.signals import Signal
from cron.clock import Alarm, Clock, iso
from cron.decision import Note
from cron.language import _
from cron.run import new_id

SNOOZE_FOR = timedelta(hours=4)

Target = tuple[str, str | None]


@dataclass
class Notifier:
    _clock: Clock
    _database: Database
    _current_config: CurrentConfig
    _store: NotificationStore
    _outbox: Outbox
    _is_due_chore: Callable[[str], bool]

    def __post_init__(self) -> None:
        self._chats = KeyValueStore(self._database, "last_chat")
        self._alarm = Alarm(self._clock)
        self._holding = True
        self.state_of: Callable[[str], object] = lambda person: None
        """Gives the state of a person's entity, or None if that is not known."""
        self.marked: Callable[[Note], Note] = lambda note: note
        """Marks what is only a model's guess."""
        self.released: Signal[[Notification]] = Signal()
        """Inside the transaction in which a notification leaves for its channel."""

    def note_chat(self, target: str) -> None:
        """Makes `channel:to` what `deliver: last` means."""
        self._chats["target"] = target

    def targets(self, note: Note, job: Job) -> list[Target]:
        names = [each for name in note.deliver or job.deliver for each in self._resolve(name, job)]
        if not names and note.kind in ("failure", "recovery"):
            names = ["default"]
        return list(dict.fromkeys(self.target(name) for name in names))

    def send(self, note: Note, job: Job, run_id: str | None) -> list[bool]:
        """Makes one notification for each target, and tells for each whether it is held."""
        time = str(iso(self._clock.now(), job.timezone))
        with self._database.transaction():
            made = [self._store_for(target, note, job, run_id, time) for target in self.targets(note, job)]
            # All are stored first, so that a fallback or a whole channel can leave out those who have their own.
            for notification in filter(None, made):
                self._release(notification)
        return [notification is None for notification in made]

    def forward(self, notification: Notification, target: Target) -> None:
        """Sends the same to a further target."""
        self._release(self._store.add(replace(notification, id=new_id(), channel=target[0], to=target[1])))

    def announce(self, note: Note) -> None:
        """Sends the bridge's own news, which belongs to no job."""
        self.send(note, adhoc_job("", "notice", self._current_config.config, name="heartbeat2mqtt"), None)

    def is_held(self, tag: str) -> bool:
        return self._holding and bool(self._store.held(self._current_config.redact(tag)))

    def withdraw_reminders(self, job_id: str) -> None:
        for held in self._store.held(f"job.{job_id}") if self._holding else ():
            if held.kind == "reminder":
                self._store.withdraw(held.number)

    def quiet_until(self) -> datetime | None:
        now, config = self._clock.now(), self._current_config.config
        hours = config.notify.quiet_hours
        return hours.next_end(now, config.timezone) if hours and hours.contains(now, config.timezone) else None

    async def run(self) -> None:
        self._current_config.reloaded.connect(self._alarm.ring)
        while True:
            until = self.quiet_until() if self._holding else None
            if self._holding and until is None:
                with self._database.transaction():
                    for notification in self._store.held():
                        self._store.release(notification.number)
                        self._release(notification)
                self._holding = False
            await self._alarm.wait(until)

    def _store_for(self, target: Target, note: Note, job: Job, run_id: str | None, time: str) -> Notification | None:
        """Returns the notification, or None if it is held."""
        priority, tag = note.priority or job.priority, note.tag or f"job.{job.id or 'bridge'}"
        if note.key:  # the tag holds it too, and a model may have made it from a secret
            tag = self._current_config.redact(tag)
        can_wait = note.kind != "reply" and priority != "urgent" and (note.by_model or priority == "low")
        if self._holding and note.kind in ("reminder", "resolved"):
            waiting = [each for each in self._store.held(tag) if (each.channel, each.to) == target]
            if waiting and note.kind == "reminder":
                return None
            for each in waiting:
                self._store.withdraw(each.number)
                if each.kind == "alert":
                    note = replace(
                        note, kind="notice", message="\n\n".join([each.message, _("This has since resolved.")])
                    )
                    can_wait = True
        notification = Notification(
            id=new_id(),
            run_id=run_id,
            job=job.id or None,
            check=note.check,
            key=note.key and self._current_config.redact(note.key),
            keys=note.keys and [self._current_config.redact(key) for key in note.keys],
            kind=note.kind,
            title=self._title(note, job),
            message=self._text(note, job),
            channel=target[0],
            to=target[1],
            priority=priority,
            tag=tag,
            time=time,
            buttons=_buttons_of(note, job, is_due_chore=self._is_due_chore(job.id)),
            image=job.image if _is_jobs_own(note) else note.image,
        )
        held = can_wait and self.quiet_until() is not None
        notification = self._store.add(notification, held=held)
        if held:
            self._holding = True
            self._alarm.ring()
        return None if held else notification

    def _release(self, notification: Notification) -> None:
        if (channel := notification.channel) != "local":
            self._outbox.post(f"notify/{channel}", to_json(notification.payload), notification=notification.number)
        self.released.emit(notification)

    def _title(self, note: Note, job: Job) -> str:
        return self._current_config.redact(note.title or job.title)

    def _text(self, note: Note, job: Job) -> str:
        text = shown(self.marked(note).message, job, self._current_config)
        if job.wrap and job.id and note.kind != "reply":
            return "\n\n".join([self._title(note, job), text, _("Sent by the scheduled job {job}.", job=job.id)])
        return text

    def _resolve(self, name: str, job: Job) -> Iterator[str]:
        channel, _colon, which = name.partition(":")
        if channel == "people" and self._current_config.config.people:
            yield from self._people(which)
        elif name == "last":
            yield str(self._chats.get("target", "default"))
        elif name != "none":
            yield job.origin or "default" if name == "origin" else name

    def _people(self, which: str) -> list[str]:
        """Lists the targets that `people:<which>` stands for, or everybody's if that would be nobody."""
        people = self._current_config.config.people
        meant = [name for name, each in people.items() if which in (name, self._place(each.person))]
        return [target for name in meant or people for target in people[name].deliver]

    def _place(self, person: str | None) -> str | None:
        state = self.state_of(person) if person else None
        return None if state is None else "home" if state == "home" else "away"

    def target(self, name: str) -> Target:
        """Splits `channel:to`, and fills in the channel's default recipient."""
        channel, _colon, to = name.partition(":")
        default = entry.to if (entry := self._current_config.config.channels.get(channel)) else None
        return channel, to or (None if isinstance(default, Secret) else default)


def shown(text: str, job: Job, current_config: CurrentConfig) -> str:
    """Takes the secrets out of a text, unless it is just what the owner typed as a `message`."""
    return (
        text
        if job.trusted and text == job.message and not isinstance(job.message, Secret)
        else current_config.redact(text)
    )


def _buttons_of(note: Note, job: Job, *, is_due_chore: bool) -> list[ShownButton]:
    """Lists its buttons by importance, since a phone may show only three."""
    if note.suggestion:
        titles = {"accept": _("Accept"), "dismiss": _("Dismiss")}
        return [ShownButton(id=verb, title=title, suggestion=note.suggestion) for verb, title in titles.items()]
    own = note.buttons or (job.buttons if _is_jobs_own(note) else ())
    buttons = [ShownButton(id=str(number), title=each.title, run=each.run) for number, each in enumerate(own, 1)]
    is_open = note.kind == "alert" or (note.check and note.kind == "reminder")
    if is_open and not (note.tag or "").startswith("notice."):  # a check with `once` leaves no alert open
        snooze = [ShownButton(id="snooze", title=_("Snooze 4h"))] if note.check else []
        return [ShownButton(id="ack", title=_("Acknowledge")), *buttons, *snooze]
    # A chore that is only tried awaits no answer, so a card with that button would be cleared at once.
    if (is_due_chore if job.timing.is_chore else job.remind) and _is_jobs_own(note):
        return [ShownButton(id="done", title=_("Done")), *buttons]
    return buttons


def _is_jobs_own(note: Note) -> bool:
    """Says whether it is what a job has to tell, and no news about the job or of a check."""
    return not note.check and note.kind in ("message", "reminder")
