"""Drives each kind of alert of the census in the rig's Home Assistant, and counts those that work without YAML."""

import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import click
import yaml

from bridge.cli.client import ask
from tests.census import house
from tests.census.kinds import KINDS, STAGES, THINGS
from tests.e2e.homeassistant.hass import Hass, until
from tests.e2e.homeassistant.house import Bridge

# A twin that is wrongly told of takes two shortened waits to arrive.
QUIET_SECONDS = 8
PATIENCE_SECONDS = 25


def shorten_waits(path):
    """This is the only change to what a recipe has written."""
    keys = yaml.safe_load(path.read_text())
    keys |= {name: "2s" for name in ("for", "group") if name in keys}
    if keys.get("schedule") == "1h after done":
        keys["schedule"] = "1s after done"
    for watch in keys.get("watch", {}).values():
        watch |= {"every": "1s", "timeout": "1s"} if "http" in watch else {}
    path.write_text(yaml.safe_dump(keys))


class Census:
    def __init__(self, folder):
        self.hass = Hass()
        self.bridge = Bridge(self.hass, folder, "census")
        self.bridge.flags = ["--log-level", "error"]
        self.cases = [case for kind in KINDS for case in kind.cases]
        self.ids, self.twin_ids, self.faults = {}, {}, {}

    def ask(self, name, **body):
        return ask(self.bridge.folder / "config.yaml", name, body)

    def run(self):
        house.furnish(self.hass, THINGS)
        self.bridge.start(devices={"homeassistant": True})
        until(lambda: {each.name for each in THINGS} <= {each["name"] for each in self.ask("device/list")["devices"]})
        self.put_in_service()
        self.try_twins()
        for stage in STAGES:
            self.try_alerts([case for case in self.sound_cases() if case.stage == stage])

    def sound_cases(self):
        return [case for case in self.cases if case not in self.faults]

    def put_in_service(self):
        for case in sorted(self.cases, key=lambda case: case.inputs is not None):  # while all are still suggested
            try:
                for step in case.before:
                    step(self.hass)
                self.ids[case] = self.accept(case.recipe, case.inputs)
                self.twin_ids[case] = self.accept(case.recipe, case.twin) if case.twin else self.ids[case]
            except click.ClickException as error:
                self.faults[case] = error.message
        for path in self.bridge.folder.glob("*.d/*.yaml"):
            shorten_waits(path)
        self.ask("config/reload")
        with suppress(AssertionError):
            until(lambda: not any(map(self.why_blind, self.sound_cases())), PATIENCE_SECONDS)

    def accept(self, recipe, inputs):
        if inputs is not None:
            recipe = self.ask("recipe/use", id=recipe, inputs=inputs)["id"]
        if recipe not in self.ids.values():
            self.ask("suggestion/accept", id=recipe)
        return recipe

    def why_blind(self, case):
        """Silence counts only from a check that can see."""
        states = self.bridge.said(f"check/{self.ids[case]}/state")
        return states and states[-1]["status"] == "unknown" and f"it is unknown: {states[-1]['message']}"

    def notifications(self, source):
        return [each for each in self.bridge.said("notify/default") if source == (each["check"] or each["job"])]

    def told(self, source):
        return [each["message"] for each in self.notifications(source)]

    def try_twins(self):
        for case in self.sound_cases():
            for step in case.quiet:
                step(self.hass)
        time.sleep(QUIET_SECONDS)
        for case in self.sound_cases():
            if told := self.told(self.twin_ids[case]):
                self.faults[case] = f"its quiet twin sent {told}"
            elif cause := self.why_blind(case):
                self.faults[case] = cause

    def try_alerts(self, cases):
        def missing():
            return [case for case in cases if not any(case.message in each for each in self.told(self.ids[case]))]

        for case in cases:
            for step in case.alert:
                step(self.hass)
        with suppress(AssertionError):
            until(lambda: not missing(), PATIENCE_SECONDS)
        for case in missing():
            self.faults[case] = f"it sent {self.told(self.ids[case])}, and not {case.message!r}"
        for case in (case for case in cases if case.button and case not in self.faults):
            self.try_button(case, *case.button)

    def try_button(self, case, title, entity, state):
        note = next(each for each in self.notifications(self.ids[case]) if case.message in each["message"])
        try:
            assert self.hass.state(entity) != state, f"{entity} is {state} before its button is pressed"
            button = next(each["id"] for each in note["buttons"] if each["title"] == title)
            self.ask("notification/answer", id=note["id"], button=button)
            self.hass.shows(entity, state)
        except (AssertionError, StopIteration) as error:
            self.faults[case] = str(error) or f"it has no button {title}"


def report(census):
    counted = []
    for kind in KINDS:
        faults = [f"{case.recipe}: {census.faults[case]}" for case in kind.cases if case in census.faults]
        verdict = "NO" if faults else "partly" if kind.lacks else "yes"
        counted += [kind] if verdict == "yes" else []
        recipes = ", ".join(dict.fromkeys(case.recipe for case in kind.cases))
        notes = filter(None, [*faults, kind.lacks])
        print(f"{verdict:6} {kind.configs:3}  {kind.name}: {recipes}", *notes, sep="\n" + " " * 14)
    weight, total = (sum(kind.configs for kind in kinds) for kinds in (counted, KINDS))
    print(f"\n{len(counted)} of {len(KINDS)} kinds, {weight} of {total} alerts: {weight / total:.0%}")


@click.command()
@click.option("--messages", is_flag=True, help="Also print every message that was sent.")
def main(messages):
    with tempfile.TemporaryDirectory() as folder:
        census = Census(Path(folder, "home"))
        try:
            census.run()
        finally:
            census.bridge.close()
    for note in census.bridge.said("notify/default") if messages else ():
        print(f"{note.get('check') or note['job']}: {note['message']!r}")
    report(census)
    sys.exit(1 if census.faults else 0)


main()
