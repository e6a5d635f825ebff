"""What `doctor` says about the checks, wherever they are written."""

from bridge.checks.definitions import read_definitions
from bridge.config.load import Config
from bridge.util.diagnosis import Diagnosis

SUBJECT = "checks"


def diagnose(config: Config) -> list[Diagnosis]:
    found = read_definitions(config)
    if mistakes := [mistake for each in found for mistake in each.mistakes]:
        return [Diagnosis(SUBJECT, "error", str(mistake), "Correct it, or remove it.") for mistake in mistakes]
    if count := sum(len(each.checks) for each in found):
        places = f"{config.path.name}, {config.checks_dir.name} and the checklists"
        return [Diagnosis(SUBJECT, "ok", f"{count} in {places}, with no mistake")]
    if config.devices.enabled:
        fix = f"`heartbeat2mqtt suggestion list` has some. Each that you accept goes into {config.checks_dir.name}."
        return [Diagnosis(SUBJECT, "warning", "there is none, so no device is watched", fix)]
    return []
