"""Keeps what a phone or a chat shows of an alert in step with the alert."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from bridge.channels.answers import Answers, Standing
from bridge.store.database import Database
from bridge.store.key_value import KeyValueStore
from bridge.store.notifications import CardUpdate, Notification, NotificationStore
from bridge.util.encoding import to_json
from cron.run import new_id


@dataclass(slots=True)
class Cards:
    """A card is the last notification of an incident that one recipient got. Its record goes when that is over."""

    database: Database
    notifications: NotificationStore
    answers: Answers
    stored: KeyValueStore
    _cards: dict[str, tuple[Notification, str]] = field(default_factory=dict)
    """With the line that each shows of who answered."""
    _changed: set[str | None] = field(default_factory=set)
    _wanted: asyncio.Event = field(default_factory=asyncio.Event)

    def load(self) -> None:
        for name, (payload, shown) in self.stored.everything().items():
            self._cards[name] = Notification(**payload), shown

    def add(self, notification: Notification) -> None:
        """Follows it from now on. One whose alert has ended before it was sent is left as it is, to be read."""
        if notification.update or not notification.is_about_incident:
            return
        if not notification.check or self.answers.standing(notification).state != "over":
            self._save(to_json([notification.channel, notification.to, notification.tag]), notification, "")
            self.note_change(_subject(notification))  # it may have been answered while it waited

    def has(self, channel: str, tag: str) -> bool:
        return any((card.channel, card.tag) == (channel, tag) for card, _ in self._cards.values())

    def note_change(self, check_or_job_id: str | None) -> None:
        if self._cards:
            self._changed.add(check_or_job_id)
            self._wanted.set()

    async def run(self, send: Callable[[Notification], None]) -> None:
        """Gives `send` an update for each card that is out of date."""
        self._changed.update(_subject(card) for card, _ in self._cards.values())
        while True:
            changed, self._changed = self._changed, set()
            self._wanted.clear()
            for name, (card, shown) in list(self._cards.items()):
                if _subject(card) in changed and (standing := self.answers.standing(card)).text != shown:
                    with self.database.transaction():
                        self._save(name, None if standing.state == "over" else card, standing.text)
                        send(self.notifications.add(_update(card, standing, was_answered=bool(shown))))
            await self._wanted.wait()

    def _save(self, name: str, card: Notification | None, shown: str) -> None:
        if card:
            self._cards[name], self.stored[name] = (card, shown), [card.payload, shown]
        else:
            del self._cards[name], self.stored[name]


def _subject(card: Notification) -> str | None:
    return card.check or card.job


def _update(card: Notification, standing: Standing, *, was_answered: bool) -> Notification:
    left = {"open": card.buttons, "answered": [each for each in card.buttons if "run" in each], "over": []}
    was_answered = was_answered or standing.ended_by_answer
    update = CardUpdate(of=card.id, state=standing.state, text=standing.text, was_answered=was_answered)
    return replace(card, id=new_id(), parent=card.origin, buttons=left[standing.state], update=update)
