"""An operation while no bridge runs. What it has to publish waits in the outbox for the next start."""

import asyncio
import logging
from pathlib import Path

import click

from bridge.app.bridge import Bridge
from bridge.cli.output import echo
from bridge.config.load import Config, load_config
from bridge.config.mistakes import ConfigError
from bridge.operations.table import Data, Response, failure
from bridge.store.database import StoreError
from bridge.store.lock import InUse
from bridge.util.redaction import Redactor
from bridge.util.tasks import wait_at_most
from cron.clock import Clock

_CONNECT_SECONDS = 2
# These do without the features, whose imports would double their time.
_READ_ONLY = ("job/list", "job/get", "job/history")


def answer_offline(path: Path, name: str, body: Data, *, with_broker: bool) -> Response | None:
    """Does the operation in this process. Returns None if another process has the data folder."""
    config = load_config(path)
    logging.disable(logging.CRITICAL)  # what matters to a command is in its answer
    try:
        return asyncio.run(_answer(config, name, dict(body), with_broker=with_broker))
    except InUse:
        return None
    except (StoreError, ConfigError) as error:
        raise click.ClickException(str(error)) from None
    finally:
        logging.disable(logging.NOTSET)


async def _answer(config: Config, name: str, body: Data, *, with_broker: bool) -> Response:
    bridge = Bridge(config, Clock(), Redactor())
    core = bridge.core
    if name in _READ_ONLY:
        with bridge.loaded():
            return await bridge.control.answer(name, body)
    async with bridge.opened():
        job = core.jobs.job(body.get("id", "")) if name == "job/run" else None
        if job and job.drill:
            return failure("unavailable", "a drill needs the running bridge, which sends it and hears the answer")
        is_followed = job and any(each.job and each.job.timing.leader == job.id for each in core.jobs)
        if with_broker and (is_followed or not (job and job.kind in ("message", "script", "event") and not job.watch)):
            await _connect_as_guest(bridge)
        if job and (job.watch or job.heartbeat):
            await bridge.features.until_first_values()
        if job and job.publish and core.broker.client is None:
            return failure(
                "unavailable", f"nothing was sent, because the broker is not connected: {core.broker.problem}"
            )
        waiting = len(core.outbox)
        response = await bridge.control.answer(name, body | ({"wait": True} if job else {}))
        while is_followed and core.runner.active:
            await core.runner.active[0].ended()
        if name == "job/run" and len(core.outbox) > waiting:
            echo("No bridge is running; what this run has to say is published when one starts.", err=True)
        return response


async def _connect_as_guest(bridge: Bridge) -> None:
    core = bridge.core
    if core.config.mqtt.embedded:
        core.broker.problem = "the embedded broker runs only with the bridge"
        return
    settled = asyncio.Event()
    core.broker.on_connect.connect(settled.set)
    core.tasks.spawn(core.broker.run(guest=True))
    await wait_at_most(settled.wait(), _CONNECT_SECONDS)
