"""The actions that need no model: `message`, `script` and `publish`."""

from datetime import timedelta
from functools import partial

from bridge.config.current import CurrentConfig
from bridge.config.job import render_data, render_payload
from bridge.mqtt.broker import Broker
from bridge.mqtt.message import Disconnected
from bridge.runs.active import Action, ActiveRun
from bridge.runs.scripts import run_script
from cron.language import _
from cron.run import Result, RunError

# So that the result says what was waited for, and not just that time ran out.
_BEFORE_DEADLINE = timedelta(milliseconds=100)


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
