"""The actions that need no model: `message`, `script` and `publish`."""

from contextlib import suppress
from datetime import timedelta
from functools import partial

from bridge.app.core import Core
from bridge.mqtt.message import Disconnected
from bridge.runs.active import Action, ActiveRun
from bridge.runs.scripts import run_script
from cron.run import Result, RunError
from cron.scheduler import GRACE

# So that the result says what was waited for, and not just that time ran out.
_BEFORE_DEADLINE = timedelta(milliseconds=100)


def register_actions(core: Core) -> None:
    core.runner.actions |= {
        "message": Action(instant=_message),
        "script": Action(partial(_script, core), queued=True),
        "publish": Action(partial(_publish, core)),
    }


async def publish_once(
    core: Core, active: ActiveRun, topic: str, payload: str, *, retain: bool = False, qos: int = 1
) -> None:
    """What is done to a device is never queued and never repeated, so it is never stale and never done twice."""
    if core.broker.client is None:
        raise RunError(f"nothing was sent, because the broker is not connected: {core.broker.problem}")
    active.will_change()
    try:
        await core.broker.publish(topic, payload, retain=retain, qos=qos)
    except Disconnected as error:
        raise RunError(f"{error}; the message may or may not have arrived, and is not sent again") from None
    except PermissionError as error:
        raise RunError(str(error)) from None


def _message(active: ActiveRun) -> Result:
    text = active.job.message or ""
    return Result("ok", active.watched.render(text) if active.watched else text)


async def _script(core: Core, active: ActiveRun) -> Result:
    return Result("ok", await run_script(core, active, active.job.script or ""))


async def _publish(core: Core, active: ActiveRun) -> Result:
    job, run, order = active.job, active.run, active.job.publish
    assert order is not None
    if core.broker.client is None:
        left = job.catch_up - max(core.clock.now() - run.due, timedelta())
        with suppress(TimeoutError):
            async with core.clock.timeout(min(left, job.timeout - _BEFORE_DEADLINE)):
                await core.broker.until_connected()
        # The wall clock, since the host may have slept while this waited.
        if core.broker.client is None or core.clock.now() - run.due > job.catch_up:
            reason = f"the broker was not connected in time ({core.broker.problem}), and nothing was sent"
            return Result("missed", reason=reason)
        run.late = run.late or core.clock.now() - run.due > GRACE
    await publish_once(core, active, order.topic, order.payload, retain=order.retain, qos=order.qos)
    return Result("ok", f"Published to {core.redact(order.topic)}")
