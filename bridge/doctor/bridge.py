"""What the running bridge says is wrong with it."""

from typing import Any

from bridge.channels.failures import problem_id
from bridge.config.load import Config
from bridge.config.mistakes import Mistake
from bridge.util.diagnosis import Diagnosis


def diagnose(config: Config, mistakes: list[Mistake], answer: dict[str, Any] | None) -> list[Diagnosis]:
    """`answer` is the bridge's to `bridge/problems`, or None if no bridge runs."""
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
