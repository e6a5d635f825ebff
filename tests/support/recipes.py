"""Replays the example of a recipe.

A step is a wait, or readings by the name of a watch. Those of a wildcard are by member. Devices are made up to suit.
"""

from dataclasses import replace
from datetime import UTC, datetime

from bridge.checks.definitions import define_check
from bridge.config import rules
from bridge.config.checks import expression, template
from bridge.config.folders import read_definition
from bridge.config.watches import WATCHES
from bridge.intake.job_values import RunScope, count_usage
from bridge.suggestions.recipe import FOLDER, load_recipe
from bridge.suggestions.recipe_filling import fill
from bridge.suggestions.recipe_sensors import Home
from cron.duration import parse_duration
from cron.job import Timing
from cron.syntax import parse_schedule
from heartbeat.check import Check
from heartbeat.kinds.device import DeviceWatch
from heartbeat.kinds.entity import EntityWatch
from heartbeat.kinds.feeds import HealthWatch
from heartbeat.replay import RecordedPoints, RecordedState, Recording, Replay
from heartbeat.values.past import Point
from heartbeat.values.reading import Source
from heartbeat.values.types import TypedValue

START = datetime(2027, 1, 4, 12, tzinfo=UTC)
_UNITS = {"temperature": "°C"}


class Example:
    def __init__(self, recipe_id, **inputs):
        """`inputs` take the place of the example's own."""
        self.recipe = load_recipe(recipe_id)
        self.data = rules.data(read_definition(FOLDER / f"{recipe_id}.yaml", "check")["example"])
        self._channels = {}
        given = self.data.get("inputs", {}) | inputs
        for name, value in given.items():
            if (kind := self.recipe.all_inputs[name].of) and not set(value) & set("./"):
                self._add_device(value, kind)
        self.draft = fill(self.recipe, given, Home(channels=self._channels))

    def told(self, steps):
        """Returns the messages that the steps bring. It fails if the check cannot look when they end."""
        keys = dict(self.draft.definition)
        watches = WATCHES(keys.get("watch", {}))
        records, end = self._records(steps, watches)
        recording = Recording(START, end, records, channels=self._channels)
        if self.draft.is_job:
            return _told_by_job(keys, watches, recording)
        replay = Replay([define_check(self.recipe.id, keys)], recording)
        [result] = replay.run()
        if records or not watches:
            assert not result.problem
            assert not replay.state_of(self.recipe.id).unknowns
        return [each.message for each in result.notifications]

    def _add_device(self, name, kind, device_class=""):
        value = TypedValue(name, kind, name, "z/", name, device_class=device_class, unit=_UNITS.get(kind, ""))
        self._channels.setdefault(name, {}).setdefault(kind, value)

    def _records(self, steps, watches):
        records, now = [], START
        for step in steps:
            if isinstance(step, str):
                now += parse_duration(step)
                continue
            for name, given in step.items():
                watch = watches[name]
                members = given if watch.is_wildcard else {(watch.named or watch.given_names)[0]: given}
                records += [self._record(watch, member, value, now) for member, value in members.items()]
        return records, now

    def _record(self, watch, member, value, now):
        if isinstance(watch, EntityWatch) and not watch.field:
            return RecordedState(now, member, value)
        if isinstance(watch, DeviceWatch):
            self._add_device(member, watch.type, *watch.device_class[:1])
        fields = value if isinstance(watch, HealthWatch) and isinstance(value, dict) else {watch.field: value}
        points = {name: Point(now.timestamp(), each, now.timestamp()) for name, each in fields.items()}
        return RecordedPoints(now, Source(watch.kind, member), points)


def _told_by_job(keys, watches, recording):
    """Returns the message of the first run that is not skipped."""
    slots, slot, counters = Timing(parse_schedule(keys["schedule"], UTC, None), UTC).slots(START), START, {}
    while (slot := slots.next_after(slot)) and slot <= recording.end:
        if not watches:
            return [keys["message"]]
        so_far = replace(recording, end=slot, records=[each for each in recording.records if each.time <= slot])
        replay = Replay([Check("job", "job", watch=watches, when=expression("false"))], so_far)
        replay.run()
        scope = RunScope(replay.values, watches, slot)
        scope.given = {"since_done": count_usage(counters, scope)}
        if expression(keys.get("when", "true")).test(scope).holds:
            return [template(keys["message"]).render(scope)]
    return []
