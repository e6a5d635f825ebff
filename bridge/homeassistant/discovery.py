"""Which jobs and checks have a device, and the retained topics that those devices need."""

import heapq
import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from bridge.checks.state_topics import StateTopics
from bridge.homeassistant import summaries
from bridge.homeassistant.devices import MAX_NAME_CHARS, DiscoveryDevices
from bridge.intake.adapter import Services
from bridge.jobs.registry import Jobs
from bridge.mqtt.retained import Retained
from bridge.store.key_value import KeyValueStore
from bridge.util.encoding import to_json
from bridge.util.text import one_line
from cron.clock import Timer, iso

log = logging.getLogger(__name__)

MAX_UPCOMING = 20
# Finding the next few one-time jobs looks at all of them, so a run of changes is gathered first.
GATHER = timedelta(seconds=0.5)


@dataclass(slots=True)
class _DeviceGroup:
    """The jobs, or the checks."""

    noun: str
    name_of: Callable[[str], str | None]
    """None for one that should have no device."""
    summary_of: Callable[[str], object]
    limit: int = 0
    shown: dict[str, str] = field(default_factory=dict)
    waiting: dict[str, None] = field(default_factory=dict)
    told_of_cap: bool = False


@dataclass
class Discovery:
    services: Services
    retained: Retained
    jobs: Jobs
    outputs: Mapping[str, str]
    checks: StateTopics
    priority_of: Callable[[str], str]

    def __post_init__(self) -> None:
        self._base_topic = self.services.current_config.config.mqtt.base_topic
        self._devices = self._devices_now()
        # Removing a device loses what the user set on it, so each keeps its place under the cap across restarts.
        self._places = KeyValueStore(self.services.database, "homeassistant_devices")
        self._job_group = _DeviceGroup("job", self._job_name, lambda job: summaries.of_output(self.outputs.get(job)))
        self._check_group = _DeviceGroup("check", self._check_name, self._check_summary)
        self._topics: set[str] = set()
        self._postponed: set[str] | None = None
        self._upcoming: dict[str, datetime] = {}
        self._gathering: Timer | None = None

    @property
    def is_new(self) -> bool:
        return self._places.get("bridge") != self._devices_now().config_topic("bridge")

    def start(self) -> None:
        jobs = self.jobs
        for signal in (jobs.defined, jobs.removed):
            signal.connect(lambda job_id: self._update(self._job_group, job_id))
        for signal in (jobs.changed, jobs.removed):
            signal.connect(self._job_changed)
        self.checks.changed.connect(lambda check_id: self._update(self._check_group, check_id))
        for entry in jobs:
            self._note_upcoming(entry.state.id)

    def rebuild(self) -> None:
        """Follows the settings. A topic that is provided again before the next publish is never cleared."""
        settings = self.services.current_config.config.homeassistant
        self.resume_removals()
        for topic in self._topics:
            self.retained.clear(topic)
        self._topics = set()
        self._devices = self._devices_now()
        places = self._places.everything()
        with self.services.database.transaction():
            self._places.clear()
            if settings.discovery:
                self._places["bridge"] = self._devices.config_topic("bridge")
                self._provide(self._devices.config_topic("bridge"), self._devices.bridge)
                self._provide(self._devices.own_topic("upcoming"), self._upcoming_summary)
            job_ids = [entry.state.id for entry in self.jobs]
            self._fill(self._job_group, settings.max_jobs, job_ids, places)
            self._fill(self._check_group, settings.max_checks, list(self.checks.states()), places)

    def republish(self) -> None:
        """Publishes again only what Home Assistant reads, however many jobs there are."""
        broker, groups = self.services.broker, (self._job_group, self._check_group)
        states = [f"{group.noun}/{each}/state" for group in groups for each in group.shown]
        bridge = self._devices.config_topic("bridge")
        for topic in (bridge, *self._topics, *map(broker.topic, ("bridge/info", "bridge/health", *states))):
            self.retained.refresh(topic, force=True)
        broker.send(broker.topic("bridge/state"), to_json({"state": "online"}), retain=True)

    def postpone_removals(self) -> None:
        """Holds removals back while Home Assistant is away. It removes a device only if it hears it go."""
        self._postponed = self._postponed or set()

    def resume_removals(self) -> None:
        for topic in (self._postponed or set()) - self._topics:
            self.retained.clear(topic)
        self._postponed = None

    def _devices_now(self) -> DiscoveryDevices:
        return DiscoveryDevices(self._base_topic, self.services.current_config.config.homeassistant.discovery_prefix)

    def _fill(self, group: _DeviceGroup, limit: int, ids: list[str], places: dict[str, str]) -> None:
        group.limit = limit if self.services.current_config.config.homeassistant.discovery else 0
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
            self.retained.refresh(config)
        self._provide(summary, lambda: group.summary_of(member))

    def _remove(self, group: _DeviceGroup, member: str) -> None:
        group.waiting.pop(member, None)
        if group.shown.pop(member, None) is None:
            return
        del self._places[f"{group.noun}/{member}"]
        config, summary = self._topics_of(group, member)
        self._topics -= {config, summary}
        if self._postponed is None or len(self._postponed) >= group.limit:
            self.retained.clear(config)
        else:
            self._postponed.add(config)
        self.retained.clear(summary)
        while group.waiting and len(group.shown) < group.limit:
            successor = next(iter(group.waiting))
            del group.waiting[successor]
            self._update(group, successor)

    def _job_changed(self, job_id: str) -> None:
        self._note_upcoming(job_id)
        if job_id in self._job_group.shown:
            self.retained.refresh(self._topics_of(self._job_group, job_id)[1])

    def _topics_of(self, group: _DeviceGroup, member: str) -> tuple[str, str]:
        return self._devices.config_topic(f"{group.noun}_{member}"), self._devices.own_topic(f"{group.noun}/{member}")

    def _provide(self, topic: str, provider: Callable[[], object]) -> None:
        self._topics.add(topic)
        self.retained.provide(topic, provider)

    def _job_device(self, job_id: str, name: str) -> object:
        job = self.jobs.job(job_id)
        return self._devices.job(job_id, name, reminds=bool(job and (job.remind or job.timing.is_chore)))

    def _job_name(self, job_id: str) -> str | None:
        entry = self.jobs.find(job_id)
        if entry is None or entry.job is None:
            return "" if entry else None
        return None if entry.job.timing.one_shot else self.services.current_config.redact(entry.job.name)

    def _check_name(self, check_id: str) -> str | None:
        state = self.checks.state_of(check_id)
        return state["name"] if state else None

    def _check_summary(self, check_id: str) -> object:
        state = self.checks.state_of(check_id)
        return summaries.of_check(state, self.priority_of(check_id)) if state else ""

    def _note_upcoming(self, job_id: str) -> None:
        job = self.jobs.job(job_id)
        if job and job.timing.one_shot and (time := self.jobs.scheduler.next_run(job_id)):
            self._upcoming[job_id] = time
        elif self._upcoming.pop(job_id, None) is None:
            return
        self._gathering = self._gathering or self.services.clock.call_later(GATHER, self._gathered)

    def _upcoming_summary(self) -> dict[str, object]:
        soonest = heapq.nsmallest(MAX_UPCOMING, self._upcoming.items(), key=lambda item: item[1])
        return {"total": len(self._upcoming), "jobs": [self._brief(*item) for item in soonest]}

    def _brief(self, job_id: str, time: datetime) -> dict[str, object]:
        job = self.jobs.require_valid(job_id)
        name = job.message if job.name == job_id and job.message else job.name
        return {
            "id": job_id,
            "name": one_line(self.services.current_config.redact(name), MAX_NAME_CHARS),
            "next_run": iso(time, job.timezone),
        }

    def _gathered(self) -> None:
        self._gathering = None
        self.retained.refresh(self._devices.own_topic("upcoming"))
