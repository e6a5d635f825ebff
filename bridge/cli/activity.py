"""Puts results, decisions and notifications into lines for a person: in the log, and in `watch`."""

import asyncio
import json
import logging
import time
from collections import deque
from pathlib import Path
from typing import Any

import click

from bridge.cli.client import ask_bridge
from bridge.cli.output import JsonCommand, brief, echo, print_json, wants_json

# The log can wait until the notifications of the same moment are out.
_DELAY_SECONDS = 0.1


def _describe(topic: str, payload: dict[str, Any]) -> str:
    if topic.startswith("notify/"):
        target = payload["channel"] + (f":{payload['to']}" if payload["to"] else "")
        subject = payload["check"] or payload["job"] or "bridge"
        if payload["check"] and payload["title"] != subject:
            subject += f" ({brief(payload['title'])})"
        return f"notify    {subject}: {payload['kind']} to {target}: {brief(payload['message'], 200)}"
    if topic.endswith("/decision"):
        answer = "tell" if payload["notify"] else "stay quiet"
        return f"decision  {payload['job']}: {answer} ({payload['rule']}). {brief(payload['reason'], 300)}"
    said = brief(payload["error"] or payload["reason"] or payload["output"], 300)
    return f"result    {payload['job']}: {payload['status']}{', late' if payload['late'] else ''}{said and ': '}{said}"


class ActivityLog:
    def __init__(self, log: logging.Logger) -> None:
        self._log = log
        self._waiting: deque[tuple[str, str]] = deque()

    def add(self, topic: str, payload: str) -> None:
        if not self._waiting:
            asyncio.get_running_loop().call_later(_DELAY_SECONDS, self.flush)
        self._waiting.append((topic, payload))

    def flush(self) -> None:
        messages = [(topic, json.loads(payload)) for topic, payload in self._waiting]
        self._waiting.clear()
        # A check's notification says all that its run's result and decision would.
        told = {payload["run_id"] for topic, payload in messages if topic.startswith("notify/") and payload["check"]}
        for topic, payload in messages:
            if topic.startswith("notify/") or payload["run_id"] not in told or payload.get("error"):
                self._log.info("%s", _describe(topic, payload))


@click.command("watch", cls=JsonCommand)
@click.pass_obj
def watch(path: Path) -> None:
    if not path.exists():
        raise click.ClickException(f"There is no {path}; name the bridge's config with --config.")
    waiting = False
    while True:
        for line in ask_bridge(path, "watch", {}):
            waiting = False
            if "topic" not in line:
                echo("Watching. Ctrl-C ends it.", err=True)
            elif wants_json():
                print_json(line, indent=None)
            else:
                echo(f"{time.strftime('%H:%M:%S')} {_describe(line['topic'], line['payload'])}")
        if not waiting:
            echo("No bridge is running. Waiting for one.", err=True)
        waiting = True
        time.sleep(0.5)
