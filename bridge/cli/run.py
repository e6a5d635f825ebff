"""`run`"""

import asyncio
import gc
import io
import logging
import os
import sys
from collections.abc import Callable
from datetime import datetime, tzinfo
from functools import partial
from pathlib import Path

import click

from bridge import __version__
from bridge.app.bridge import Bridge
from bridge.app.serve import serve
from bridge.cli.activity import ActivityLog
from bridge.cli.output import echo, printable
from bridge.config.load import load_config, load_or_last_good
from bridge.config.mistakes import ConfigError
from bridge.mqtt.embedded import PortUnusable
from bridge.store.database import StoreError
from bridge.util.redaction import Redactor

log = logging.getLogger("bridge")

# An alert gives up Python's lock at each call to the system, and by default a busy thread then keeps it for 5 ms.
_SWITCH_SECONDS = 0.0005


class _Formatter(logging.Formatter):
    def __init__(self, redact: Redactor, zone: Callable[[], tzinfo]) -> None:
        super().__init__()
        self._redact = redact
        self.zone = zone

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, self.zone())
        label = "" if record.levelno == logging.INFO else f"{record.levelname.lower()}: "
        return f"{time:%Y-%m-%d %H:%M:%S} {label}{printable(self._redact(super().format(record)))}"


@click.command("run")
@click.option("--log-level", type=click.Choice(["debug", "info", "warning", "error"]), default="info")
@click.option("--strict", is_flag=True, help="Exit if a file has a mistake at the start.")
@click.pass_obj
def run(path: Path, log_level: str, strict: bool) -> None:
    gc.freeze()  # a full collection would walk all that was imported, and hold up a slot for 30 ms
    sys.setswitchinterval(_SWITCH_SECONDS)
    config, mistakes = (load_config(path), []) if strict else load_or_last_good(path)
    redact = Redactor()
    status = 1
    formatter = _Formatter(redact, lambda: config.timezone)
    _log_to_terminal(log_level, formatter)
    activity = ActivityLog(log)
    prepare = partial(_log_activity, activity, formatter)
    try:
        try:
            asyncio.new_event_loop().run_until_complete(
                serve(config, redact, prepare, mistakes=mistakes, strict=strict)
            )
        finally:
            activity.flush()  # so that the cause of an end is the last line
        status = 0
    except (StoreError, PortUnusable, ConfigError, OSError) as error:
        echo(f"Error: {redact(str(error))}", err=True)
    except Exception:
        log.exception("The bridge cannot go on")
    logging.shutdown()
    # All is on disk. An orderly exit would wait for threads that may hang in DNS or in a channel's library.
    os._exit(status)


def _log_to_terminal(level: str, formatter: _Formatter) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    handler = logging.StreamHandler(sys.stdout)
    handler.setFormatter(formatter)
    # A failed database ends the bridge, with a message of its own.
    handler.addFilter(lambda record: not (record.exc_info and isinstance(record.exc_info[1], StoreError)))
    # Libraries log addresses and headers, so they get a word in only when something is badly wrong.
    logging.basicConfig(level=logging.ERROR, handlers=[handler], force=True)
    for noisy in ("amqtt", "transitions", "apprise", "mqtt"):
        logging.getLogger(noisy).setLevel(logging.CRITICAL)
    for ours in ("bridge", "cron", "heartbeat"):
        logging.getLogger(ours).setLevel(level.upper())


def _log_activity(activity: ActivityLog, formatter: _Formatter, bridge: Bridge) -> None:
    core = bridge.core
    formatter.zone = lambda: core.config.timezone
    log.info(
        "heartbeat2mqtt %s is starting with %s, in the zone %s", __version__, core.config.path, core.config.timezone
    )
    if log.isEnabledFor(logging.INFO):
        core.outbox.told.connect(activity.add)
    if core.config.mqtt.embedded and not core.config.homeassistant.url:  # such a home may do without a broker for good
        core.broker.on_connect.connect(lambda: _welcome(bridge))


def _welcome(bridge: Bridge) -> None:
    config = bridge.core.config
    host, port = config.mqtt.address
    echo(
        f"\n  This is the embedded broker, which is meant for a first look.\n"
        f"  Subscribe:  mosquitto_sub -h {host} -p {port} -t '{config.mqtt.base_topic}/#' -v\n"
        f"              or: {sys.argv[0] if sys.argv[0].endswith('heartbeat2mqtt') else 'heartbeat2mqtt'} watch\n"
        f"  Edit next:  {config.path}\n"
        f"              Add a job under 'jobs', then name your own broker under 'mqtt'. Saving is enough.\n"
    )
