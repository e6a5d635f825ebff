"""Turns `people:home` and its like into the targets of the people who are meant."""

from bridge.config.current import CurrentConfig
from bridge.intake.intake import Intake, Wants
from heartbeat.kinds.entity import EntityWatch


class People:
    def __init__(self, current_config: CurrentConfig, intake: Intake) -> None:
        self._current_config = current_config
        self._intake = intake
        self._watches: dict[str, EntityWatch] = {}

    def load(self) -> None:
        self._watch_places()
        self._current_config.reloaded.connect(self._watch_places)

    def targets(self, which: str) -> list[str]:
        """Gives everybody's if those who are meant would be nobody."""
        people = self._current_config.config.people
        meant = [name for name in people if which in (name, self._place(name))]
        return [target for name in meant or people for target in people[name].deliver]

    def _place(self, name: str) -> str | None:
        state = self._intake.sample(self._watches[name]).value if name in self._watches else None
        return None if state is None else "home" if state == "home" else "away"

    def _watch_places(self) -> None:
        people = self._current_config.config.people
        self._watches = {name: EntityWatch(entity=each.person) for name, each in people.items() if each.person}
        self._intake.want("people", Wants(list(self._watches.values())))
