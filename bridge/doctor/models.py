"""Tries each model: that it answers, with each of its keys, and which way of giving a structured answer works."""

from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from time import monotonic
from typing import Any

from bridge.config.models import Model
from bridge.models.errors import Fault, ModelError
from bridge.models.fitness import SIZE_HINT
from bridge.models.model_call import ModelQuery
from bridge.models.named_model import NamedModel, leave_quirks
from bridge.models.server import Connections
from bridge.models.server_quirks import MODES_WITH_TOOLS, OutputMode, ServerQuirks
from bridge.util.diagnosis import Diagnosis
from cron.clock import Clock
from heartbeat.judging.answer import Answer

# A local server may have to load the model first.
TRIAL_TIMEOUT = timedelta(minutes=2)

_MODES: dict[OutputMode, str] = {
    "required": "a forced tool call",
    "auto": "a tool call that is not forced",
    "schema": "a JSON schema",
    "text": "JSON in plain text",
}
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


def for_trial(settings: Model) -> Model:
    return replace(settings, fallback=(), timeout=settings.timeout or TRIAL_TIMEOUT)


async def diagnose(name: str, settings: Model, connections: Connections, data_dir: Path) -> list[Diagnosis]:
    """Asks with no retries. The owner wants these calls, so the budget neither counts nor stops them."""
    subject, findings, working = f"model {name}", [], None
    learnt: dict[str, Any] = {}
    each_key = [replace(settings, api_key=(key,)) for key in settings.api_key] or [settings]
    for number, variant in enumerate(each_key, 1):
        of_key = f"{subject}, key {number}" if len(each_key) > 1 else subject
        model, began = NamedModel(name, for_trial(variant), connections, Clock(), learnt), monotonic()
        try:
            _, warnings = await model.complete(_GREETING)
        except ModelError as error:
            findings.append(Diagnosis(of_key, "error", str(error), _FIXES[error.fault]))
        else:
            findings.append(Diagnosis(of_key, "ok", f"{settings.model} answered in {monotonic() - began:.1f}s"))
            working = working or model
    if working is None:
        return findings
    try:
        warnings += (await working.complete(_LAMP))[1]
        findings.append(_way_of_answering(subject, working))
    except ModelError as error:
        fix = "Checks that need this model will be `unknown`. Use a more capable one, or the heartbeat's `mode: ack`."
        fix = fix if error.fault == "unusable" else _FIXES[error.fault]
        findings.append(Diagnosis(subject, "error", f"it gives no structured answer: {error}", fix))
    if working.is_small is None:
        findings.append(Diagnosis(subject, "warning", "its server does not say how large it is", SIZE_HINT))
    # With this, the bridge's first question is one call. Where no bridge has run, there is nothing to correct.
    if working.quirks != ServerQuirks() or data_dir.exists():
        try:
            leave_quirks(data_dir, name, learnt.get(name, {}))
        except OSError as error:
            warnings.append(f"what was learnt about it was not saved in {data_dir}: {error}")
    return findings + [Diagnosis(subject, "warning", warning) for warning in dict.fromkeys(warnings)]


def _way_of_answering(subject: str, model: NamedModel) -> Diagnosis:
    quirks = model.quirks
    message = f"it gives structured answers by {_MODES[quirks.mode]}"
    if model.is_small:
        message = f"it is small, so it is asked about one check at a time; {message}"
    if quirks.mode in MODES_WITH_TOOLS:
        return Diagnosis(subject, "ok", message)
    cause = "its server refuses tools" if "tools" in quirks.refuses else "it made no usable tool call"
    fix = "Checks with `watch` work as they are. For the agent's tools, use a model and a server that support them."
    return Diagnosis(subject, "warning", f"{message}, and {cause}", fix)
