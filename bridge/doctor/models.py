"""Tries each model: that it answers, with each of its keys, and which way of giving a structured answer works."""

from dataclasses import replace
from pathlib import Path

from bridge.config.models import Model
from bridge.doctor.trial import Trial
from bridge.models import size
from bridge.models.errors import Fault, ModelError
from bridge.models.handover import leave_quirks
from bridge.models.model_call import ModelQuery
from bridge.models.named_model import NamedModel
from bridge.models.output_modes import MODE_DESCRIPTIONS, MODES_WITH_TOOLS
from bridge.models.server import SharedHttpClient
from bridge.models.server_quirks import ServerQuirks
from bridge.util.diagnosis import Diagnosis
from cron.clock import Clock
from heartbeat.judging.answer import Answer

_GREETING = ModelQuery([{"role": "user", "content": "Reply with the word hello."}])
_LAMP = ModelQuery(
    [{"role": "user", "content": "The lamp is on. Report whether it is lit."}],
    answer=Answer(
        "report",
        "Report the lamp's state.",
        {"type": "object", "properties": {"lit": {"type": "boolean"}}, "required": ["lit"]},
    ),
    answer_only=True,
)
_FIXES: dict[Fault, str] = {
    "down": "Start the server, or correct `base_url`.",
    "busy": "Try again later. A list under `api_key` is rotated when this happens.",
    "login": "Set `api_key` to a key that may use this model.",
    "billing": "Add credit at the provider.",
    "rejected": "Check `base_url`, `model`, `api` and `options`.",
    "overflow": "Give the model a larger context.",
    "unusable": "Try another model, or a higher `max_tokens` under `options`.",
}


async def diagnose(
    name: str, settings: Model, connections: SharedHttpClient, clock: Clock, data_dir: Path
) -> list[Diagnosis]:
    subject = f"model {name}"
    each_key = [replace(settings, api_key=(key,)) for key in settings.api_key] or [settings]
    trials = [Trial(name, variant, connections, clock) for variant in each_key]
    findings = [
        await _greet(f"{subject}, key {number}" if len(trials) > 1 else subject, trial)
        for number, trial in enumerate(trials, 1)
    ]
    if working := next((trial for trial, found in zip(trials, findings, strict=True) if found.status == "ok"), None):
        findings.append(await _ask_for_an_answer(subject, working))
        if working.model.is_small is None:
            findings.append(Diagnosis(subject, "warning", "its server does not say how large it is", size.HINT))
        findings += [Diagnosis(subject, "warning", warning) for warning in working.warnings]
        findings += _hand_over(subject, working.model, data_dir)
    return findings


def _hand_over(subject: str, model: NamedModel, data_dir: Path) -> list[Diagnosis]:
    """So that the bridge's first question is one call. Where no bridge has run, there is nothing to correct."""
    if model.quirks != ServerQuirks() or data_dir.exists():
        try:
            leave_quirks(data_dir, model.name, model.as_stored(model.quirks))
        except OSError as error:
            return [Diagnosis(subject, "warning", f"what was learnt about it was not saved in {data_dir}: {error}")]
    return []


async def _greet(subject: str, trial: Trial) -> Diagnosis:
    began = trial.clock.now()
    try:
        await trial.ask(_GREETING)
    except ModelError as error:
        return Diagnosis(subject, "error", str(error), _FIXES[error.fault])
    return Diagnosis(
        subject, "ok", f"{trial.model.settings.model} answered in {(trial.clock.now() - began).total_seconds():.1f}s"
    )


async def _ask_for_an_answer(subject: str, trial: Trial) -> Diagnosis:
    try:
        await trial.ask(_LAMP)
    except ModelError as error:
        fix = "Checks that need this model will be `unknown`. Use a more capable one, or the heartbeat's `mode: ack`."
        message = f"it gives no structured answer: {error}"
        return Diagnosis(subject, "error", message, fix if error.fault == "unusable" else _FIXES[error.fault])
    quirks = trial.model.quirks
    message = f"it gives structured answers by {MODE_DESCRIPTIONS[quirks.mode]}"
    if trial.model.is_small:
        message = f"it is small, so it is asked about one check at a time; {message}"
    if quirks.mode in MODES_WITH_TOOLS:
        return Diagnosis(subject, "ok", message)
    cause = "its server refuses tools" if "tools" in quirks.refuses else "it made no usable tool call"
    fix = "Checks with `watch` work as they are. For the agent's tools, use a model and a server that support them."
    return Diagnosis(subject, "warning", f"{message}, and {cause}", fix)
