"""The actions that need no model: `message`, `script` and `publish`."""

import os
import sys
from datetime import timedelta
from functools import partial
from pathlib import Path

from bridge.config.current import CurrentConfig
from bridge.config.job import render_data, render_payload
from bridge.mqtt.broker import Broker
from bridge.mqtt.message import Disconnected
from bridge.runs.active import Action, ActiveRun
from bridge.util.encoding import from_json, to_json
from bridge.util.files import inside
from bridge.util.processes import run_process
from cron.language import _
from cron.run import Result, RunError

# So that the result says what was waited for, and not just that time ran out.
_BEFORE_DEADLINE = timedelta(milliseconds=100)
TRY_AGAIN = os.EX_TEMPFAIL
_INTERPRETERS = {".py": sys.executable, ".sh": "bash", ".bash": "bash"}
_MAX_QUOTE_CHARACTERS = 500


async def publish_to_device(
    broker: Broker, active: ActiveRun, topic: str, payload: str, *, retain: bool = False, qos: int = 1
) -> None:
    """Sends it now or never. What is done to a device is not queued, so it is never stale and never done twice."""
    if broker.client is None:
        raise RunError(_("nothing was sent, because the broker is not connected: {cause}", cause=broker.problem))
    active.will_change()
    try:
        await broker.publish(topic, payload, retain=retain, qos=qos)
    except Disconnected as error:
        raise RunError(
            _("{error}; the message may or may not have arrived, and is not sent again", error=error)
        ) from None
    except PermissionError as error:
        raise RunError(str(error)) from None


def basic_actions(current_config: CurrentConfig, broker: Broker) -> dict[str, Action]:
    return {
        "message": Action(instant=_message),
        "script": Action(partial(_script, current_config), queued=True),
        "publish": Action(partial(_publish, current_config, broker)),
    }


def _message(active: ActiveRun) -> Result:
    text = active.job.message or ""
    return Result("ok", render_data(text, active.watched.render) if active.watched else text)


async def _script(current_config: CurrentConfig, active: ActiveRun) -> Result:
    return Result("ok", await run_script(current_config, active, active.job.script or ""))


async def _publish(current_config: CurrentConfig, broker: Broker, active: ActiveRun) -> Result:
    job, run, message = active.job, active.run, active.job.publish
    assert message is not None
    if broker.client is None:
        await active.wait_to_catch_up(broker.until_connected, job.timeout - _BEFORE_DEADLINE)
        # The wall clock, since the host may have slept while this waited.
        if broker.client is None or active.clock.now() - run.due > job.catch_up:
            reason = _("the broker was not connected in time ({cause}), and nothing was sent", cause=broker.problem)
            return Result("missed", reason=reason)
    payload = render_payload(message.payload, active.watched.render) if active.watched else message.payload
    await publish_to_device(broker, active, message.topic, payload, retain=message.retain, qos=message.qos)
    return Result("ok", f"Published to {current_config.redact(message.topic)}")


async def run_script(current_config: CurrentConfig, active: ActiveRun, name: str) -> str:
    """Returns what the script printed. Any failure is a RunError."""
    command = _command(current_config.config.scripts_dir, name)
    active.will_change()
    return await active.retrying(partial(_attempt, current_config, active, name, command))


async def _attempt(current_config: CurrentConfig, active: ActiveRun, name: str, command: list[str]) -> str:
    job, folder = active.job, current_config.config.scripts_dir
    env = os.environ | {"HEARTBEAT2MQTT_JOB": job.id, "HEARTBEAT2MQTT_RUN_ID": active.run.id}
    for key, value in active.run.given.items():
        text = value if isinstance(value, str) else to_json(value) if value else ""
        env[f"HEARTBEAT2MQTT_{key.upper()}"] = text.replace("\0", "")
    try:
        exited = await run_process(command, folder=folder, clock=active.clock, timeout=job.script_timeout, env=env)
    except OSError as error:
        raise RunError(
            _("the script {name} cannot be started: {error}; check its #! line", name=name, error=error.strerror)
        ) from None
    except RunError as error:
        raise RunError(_("the script {name} {fault}", name=name, fault=error)) from None
    if exited.code == 0:
        return "" if _declines(exited.stdout) else exited.stdout.strip()
    if exited.code > 0:
        how = _("the script {name} exited with {code}", name=name, code=exited.code)
    else:
        how = _("the script {name} was ended by signal {signal}", name=name, signal=-exited.code)
    said = current_config.redact(exited.stderr.strip() or exited.stdout.strip())[-_MAX_QUOTE_CHARACTERS:]
    raise RunError(f"{how}: {said}" if said else how, retryable=exited.code == TRY_AGAIN)


def _command(folder: Path, name: str) -> list[str]:
    if (path := inside(folder, name)) is None:
        raise RunError(f"the script {name} lies outside scripts_dir")
    if not path.is_file():
        raise RunError(_("there is no script {name} in scripts_dir", name=name))
    with path.open("rb") as file:
        first_line = file.readline(256)
    if first_line.endswith(b"\r\n") and path.suffix != ".py":
        raise RunError(
            _("the script {name} has Windows line endings, which a shell cannot read; save it with LF", name=name)
        )
    executable = os.access(path, os.X_OK)
    if path.suffix in _INTERPRETERS and not (executable and first_line.startswith(b"#!") and b"\r" not in first_line):
        return [_INTERPRETERS[path.suffix], str(path)]
    if not executable:
        raise RunError(
            _("the script {name} is not executable; run chmod +x on it, or end its name in .sh or .py", name=name)
        )
    return [str(path)]


def _declines(stdout: str) -> bool:
    """Looks for a last line of `{"wakeAgent": false}`, by which a script for Hermes says that it has nothing."""
    try:
        last = from_json(stdout.strip().rpartition("\n")[2])
    except ValueError:
        return False
    return isinstance(last, dict) and last.get("wakeAgent") is False
