"""Which jobs and checks have a device, and the retained topics that those devices need."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from bridge.config.current import CurrentConfig
from bridge.homeassistant import summaries
from bridge.homeassistant.devices import DiscoveryDevices
from bridge.homeassistant.upcoming import Upcoming
from bridge.jobs.registry import Jobs
from bridge.mqtt.broker import Broker
from bridge.mqtt.retained import Retained
from bridge.store.database import Database
from bridge.store.key_value import KeyValueStore
from bridge.util.encoding import to_json
from bridge.util.signals import Signal

log = logging.getLogger(__name__)


class CheckStates(Protocol):
    changed: Signal[[str]]

    def states(self) -> dict[str, dict[str, Any]]: ...

    def state_of(self, check_id: str) -> dict[str, Any] | None: ...


@dataclass(slots=True)
class _DeviceGroup:
    """The jobs, or the checks."""

    noun: str
    limit: int
    name_of: Callable[[str], str | None]
    """None for one that should have no device."""
    summary_of: Callable[[str], object]
    shown: dict[str, str] = field(default_factory=dict)
    waiting: dict[str, None] = field(default_factory=dict)
    told_of_cap: bool = False


class Discovery:
    def __init__(
        self,
        database: Database,
        current_config: CurrentConfig,
        broker: Broker,
        retained: Retained,
        jobs: Jobs,
        outputs: Mapping[str, str],
        checks: CheckStates,
        priority_of: Callable[[str], str],
        upcoming: Upcoming,
    ) -> None:
        self._database = database
        self._current_config = current_config
        self._broker = broker
        self._retained = retained
        self._jobs = jobs
        self._checks = checks
        self._priority_of = priority_of
        self._upcoming = upcoming
        self._base_topic = current_config.config.mqtt.base_topic
        self._devices = self._devices_now()
        # Removing a device loses what the user set on it, so each keeps its place under the cap across restarts.
        self._places = KeyValueStore(database, "homeassistant_devices")
        self._job_group = _DeviceGroup("job", 0, self._job_name, lambda job: summaries.of_output(outputs.get(job)))
        self._check_group = _DeviceGroup("check", 0, self._check_name, self._check_summary)
        self._topics: set[str] = set()
        self._postponed: set[str] | None = None

    @property
    def is_new(self) -> bool:
        return self._places.get("bridge") != self._devices_now().config_topic("bridge")

    def start(self) -> None:
        jobs = self._jobs
        for signal in (jobs.defined, jobs.removed):
            signal.connect(lambda job_id: self._update(self._job_group, job_id))
        for signal in (jobs.changed, jobs.removed):
            signal.connect(self._job_changed)
        self._checks.changed.connect(lambda check_id: self._update(self._check_group, check_id))
        self._upcoming.changed.connect(lambda: self._retained.refresh(self._devices.own_topic("upcoming")))
        for entry in jobs:
            self._upcoming.update(entry.state.id)

    def rebuild(self) -> None:
        """Follows the settings. A topic that is provided again before the next publish is never cleared."""
        settings = self._current_config.config.homeassistant
        self.resume_removals()
        for topic in self._topics:
            self._retained.clear(topic)
        self._topics = set()
        self._devices = self._devices_now()
        places = self._places.everything()
        with self._database.transaction():
            self._places.clear()
            if settings.discovery:
                self._places["bridge"] = self._devices.config_topic("bridge")
                self._provide(self._devices.config_topic("bridge"), self._devices.bridge)
                self._provide(self._devices.own_topic("upcoming"), self._upcoming.describe)
            job_ids = [entry.state.id for entry in self._jobs]
            self._fill(self._job_group, settings.max_jobs, job_ids, places)
            self._fill(self._check_group, settings.max_checks, list(self._checks.states()), places)

    def republish(self) -> None:
        """Only what Home Assistant reads, however many jobs there are."""
        broker, groups = self._broker, (self._job_group, self._check_group)
        states = [f"{group.noun}/{each}/state" for group in groups for each in group.shown]
        bridge = self._devices.config_topic("bridge")
        for topic in (bridge, *self._topics, *map(broker.topic, ("bridge/info", "bridge/health", *states))):
            self._retained.refresh(topic, force=True)
        broker.send(broker.topic("bridge/state"), to_json({"state": "online"}), retain=True)

    def postpone_removals(self) -> None:
        """Home Assistant removes a device only if it hears it go. Otherwise its entities linger as unavailable."""
        self._postponed = self._postponed or set()

    def resume_removals(self) -> None:
        for topic in (self._postponed or set()) - self._topics:
            self._retained.clear(topic)
        self._postponed = None

    def _devices_now(self) -> DiscoveryDevices:
        return DiscoveryDevices(self._base_topic, self._current_config.config.homeassistant.discovery_prefix)

    def _fill(self, group: _DeviceGroup, limit: int, ids: list[str], places: dict[str, str]) -> None:
        group.limit = limit if self._current_config.config.homeassistant.discovery else 0
        group.shown = {}
        group.waiting = {}
        for each in sorted(ids, key=lambda each: f"{group.noun}/{each}" not in places):
            self._update(group, each, known_as=places.get(f"{group.noun}/{each}"))

    def _update(self, group: _DeviceGroup, member: str, known_as: str | None = None) -> None:
        name = group.name_of(member)
        if name == "":  # Its file is broken, so all that is known is what it was called.
            name = group.shown.get(member, known_as)
        if name is None:
            self._remove(group, member)
        elif member in group.shown or len(group.shown) < group.limit:
            self._show(group, member, name)
        elif group.limit:
            group.waiting[member] = None
            if not group.told_of_cap:
                group.told_of_cap = True
                log.warning(
                    "Home Assistant gets devices for only %d %ss; homeassistant.max_%ss raises that",
                    *(group.limit, group.noun, group.noun),
                )

    def _show(self, group: _DeviceGroup, member: str, name: str) -> None:
        config, summary = self._topics_of(group, member)
        if group.shown.get(member) != name:
            group.shown[member] = name
            self._places[f"{group.noun}/{member}"] = name
            device = self._job_device if group is self._job_group else self._devices.check
            self._provide(config, lambda: device(member, name))
        elif group is self._job_group:
            self._retained.refresh(config)
        self._provide(summary, lambda: group.summary_of(member))

    def _remove(self, group: _DeviceGroup, member: str) -> None:
        group.waiting.pop(member, None)
        if group.shown.pop(member, None) is None:
            return
        del self._places[f"{group.noun}/{member}"]
        config, summary = self._topics_of(group, member)
        self._topics -= {config, summary}
        if self._postponed is None or len(self._postponed) >= group.limit:
            self._retained.clear(config)
        else:
            self._postponed.add(config)
        self._retained.clear(summary)
        while group.waiting and len(group.shown) < group.limit:
            successor = next(iter(group.waiting))
            del group.waiting[successor]
            self._update(group, successor)

    def _job_changed(self, job_id: str) -> None:
        self._upcoming.update(job_id)
        if job_id in self._job_group.shown:
            self._retained.refresh(self._topics_of(self._job_group, job_id)[1])

    def _topics_of(self, group: _DeviceGroup, member: str) -> tuple[str, str]:
        return self._devices.config_topic(f"{group.noun}_{member}"), self._devices.own_topic(f"{group.noun}/{member}")

    def _provide(self, topic: str, provider: Callable[[], object]) -> None:
        self._topics.add(topic)
        self._retained.provide(topic, provider)

    def _job_device(self, job_id: str, name: str) -> object:
        job = self._jobs.job(job_id)
        return self._devices.job(job_id, name, reminds=bool(job and (job.remind or job.timing.is_chore)))

    def _job_name(self, job_id: str) -> str | None:
        entry = self._jobs.find(job_id)
        if entry is None or entry.job is None:
            return "" if entry else None
        return None if entry.job.timing.one_shot else self._current_config.redact(entry.job.name)

    def _check_name(self, check_id: str) -> str | None:
        state = self._checks.state_of(check_id)
        return state["name"] if state else None

    def _check_summary(self, check_id: str) -> object:
        state = self._checks.state_of(check_id)
        return summaries.of_check(state, self._priority_of(check_id)) if state else ""
