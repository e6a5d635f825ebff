"""`run`"""

import asyncio
import gc
import io
import logging
import os
import sys
from functools import partial
from pathlib import Path

import click

from bridge import __version__
from bridge.app.bridge import Bridge
from bridge.app.serve import serve
from bridge.cli.activity import ActivityLog
from bridge.cli.loading import load_or_exit
from bridge.cli.output import printable
from bridge.config.mistakes import ConfigError
from bridge.mqtt.embedded import PortUnusable
from bridge.store.database import StoreError
from bridge.util.redaction import Redactor

log = logging.getLogger("bridge")


@click.command("run")
@click.option("--log-level", type=click.Choice(["debug", "info", "warning", "error"]), default="info")
@click.pass_obj
def command(path: Path, log_level: str) -> None:

    gc.freeze()  # a full collection would walk all that was imported, and hold up a slot for 30 ms
    config = load_or_exit(path)
    redact = Redactor()
    status = 1
    _log_to_terminal(log_level, redact)
    activity = ActivityLog(log)
    try:
        try:
            asyncio.new_event_loop().run_until_complete(serve(config, redact, partial(_log_activity, activity)))
        finally:
            activity.flush()  # so that the cause of an end is the last line
        status = 0
    except (StoreError, PortUnusable, ConfigError, OSError) as error:
        click.echo(f"Error: {redact(str(error))}", err=True)
    except Exception:
        log.exception("The bridge cannot go on")
    logging.shutdown()
    # All is on disk. An orderly exit would wait for threads that may hang in DNS or in a channel's library.
    os._exit(status)


def _log_to_terminal(level: str, redact: Redactor) -> None:

    class Formatter(logging.Formatter):
        def format(self, record: logging.LogRecord) -> str:
            label = "" if record.levelno == logging.INFO else f"{record.levelname.lower()}: "
            return f"{self.formatTime(record, '%Y-%m-%d %H:%M:%S')} {label}{printable(redact(super().format(record)))}"

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    handler = logging.StreamHandler(sys.stdout)
    handler.setFormatter(Formatter())
    # A failed database ends the bridge, with a message of its own.
    handler.addFilter(lambda record: not (record.exc_info and isinstance(record.exc_info[1], StoreError)))
    # Libraries log addresses and headers, so they get a word in only when something is badly wrong.
    logging.basicConfig(level=logging.ERROR, handlers=[handler], force=True)
    for noisy in ("amqtt", "transitions", "apprise", "mqtt"):
        logging.getLogger(noisy).setLevel(logging.CRITICAL)
    for ours in ("bridge", "cron", "heartbeat"):
        logging.getLogger(ours).setLevel(level.upper())


def _log_activity(activity: ActivityLog, bridge: Bridge) -> None:
    core = bridge.core
    log.info(
        "heartbeat2mqtt %s is starting with %s, in the zone %s", __version__, core.config.path, core.config.timezone
    )
    if log.isEnabledFor(logging.INFO):
        core.outbox.told.connect(activity.add)
    if core.config.mqtt.embedded:
        core.broker.on_connect.connect(lambda: _welcome(bridge))


def _welcome(bridge: Bridge) -> None:
    config = bridge.core.config
    host, port = config.mqtt.address
    click.echo(
        f"\n  This is the embedded broker, which is meant for a first look.\n"
        f"  Subscribe:  mosquitto_sub -h {host} -p {port} -t '{config.mqtt.base_topic}/#' -v\n"
        f"              or: {sys.argv[0] if sys.argv[0].endswith('heartbeat2mqtt') else 'heartbeat2mqtt'} watch\n"
        f"  Edit next:  {config.path}\n"
        f"              Add a job under 'jobs', then name your own broker under 'mqtt'. Saving is enough.\n"
    )
