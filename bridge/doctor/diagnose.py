"""Everything that `doctor` tries, in order."""

from collections.abc import AsyncIterator
from contextlib import aclosing
from typing import Any

from bridge.channels.diagnose import diagnose as diagnose_channels
from bridge.channels.failures import problem_id
from bridge.checks.definitions import read_definitions
from bridge.config.load import Config
from bridge.config.mistakes import Mistake
from bridge.doctor import broker, delivery, models
from bridge.homeassistant.diagnose import diagnose as diagnose_homeassistant
from bridge.models.server import Connections
from bridge.util.catalogues import ENGLISH, use_language
from bridge.util.diagnosis import Diagnosis


async def diagnose(config: Config, usage: dict[str, Any] | None, *, send_test: bool) -> AsyncIterator[list[Diagnosis]]:
    """`usage` is the running bridge's answer to `usage/list`, or None if no bridge runs."""
    yield await broker.diagnose(config.mqtt, bridge_runs=usage is not None)
    yield await delivery.diagnose(config)
    yield _of_checks(config)
    if not config.models:
        yield [_without_models(config)]
    async with aclosing(Connections()) as connections:
        for name, settings in config.models.items():
            yield await models.diagnose(name, settings, connections, config.data_dir)
    if usage and usage.get("stopped"):
        yield [Diagnosis("budget", "warning", usage["stopped"], "To go on sooner, raise `budget`.")]
    yield await diagnose_homeassistant(config)
    yield await _of_channels(config, send_test)


async def _of_channels(config: Config, send_test: bool) -> list[Diagnosis]:
    """Words a test message in the home's language, and leaves the rest of the command in English."""
    use_language(config.language if send_test and config.language else ENGLISH)
    try:
        return await diagnose_channels(config, send_test)
    finally:
        use_language(ENGLISH)


def _without_models(config: Config) -> Diagnosis:
    if waiting := [job.id for job in config.jobs.values() if job.kind in ("prompt", "dream")]:
        return Diagnosis("models", "error", f"there is none, but {', '.join(waiting)} must have one", "Add `models`.")
    return Diagnosis("models", "ok", "there is none; reminders, scripts and `when` checks need none")


def diagnose_bridge(config: Config, mistakes: list[Mistake], answer: dict[str, Any] | None) -> list[Diagnosis]:
    """Repeats what is known to be wrong. `answer` is that to `bridge/problems`, or None if no bridge runs."""
    fix = "Correct it. Until then the last good config is used, here too."
    findings = [Diagnosis("config", "error", str(mistake), fix) for mistake in mistakes]
    if answer is None:
        return findings
    subjects = {problem_id(name): f"channel {name}" for name in config.channels}
    for problem in answer.get("problems", ()):
        findings.append(Diagnosis(subjects.get(problem["id"], "bridge"), "error", problem["message"]))
    if lost := answer.get("queue_lost"):
        text = f"at {lost} it had lost its queue, and with it any message of a sensor that waited for the bridge"
        fix = "Set `persistence true` in Mosquitto's config. If that is set, the broker crashed or was replaced."
        findings.append(Diagnosis("broker", "warning", text, fix))
    if config.watchdog and (error := answer.get("watchdog_error")):
        findings.append(Diagnosis("watchdog", "error", f"its address is not reached: {error}", "Check `watchdog.url`."))
    return findings


def _of_checks(config: Config) -> list[Diagnosis]:
    found = read_definitions(config)
    if mistakes := [mistake for each in found for mistake in each.mistakes]:
        return [Diagnosis("checks", "error", str(mistake), "Correct it, or remove it.") for mistake in mistakes]
    if count := sum(len(each.checks) for each in found):
        places = f"{config.path.name}, {config.checks_dir.name} and the checklists"
        return [Diagnosis("checks", "ok", f"{count} in {places}, with no mistake")]
    if config.devices.enabled:
        fix = f"`heartbeat2mqtt suggestion list` has some. Each that you accept goes into {config.checks_dir.name}."
        return [Diagnosis("checks", "warning", "there is none, so no device is watched", fix)]
    return []
