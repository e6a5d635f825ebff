"""Results, decisions and notifications as lines that a person can read."""

import asyncio
import json
import logging
from collections import deque
from typing import Any

from bridge.cli.output import brief

# The log can wait until the notifications of the same moment are out.
_DELAY_SECONDS = 0.1


def describe(topic: str, payload: dict[str, Any]) -> str:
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
                self._log.info("%s", describe(topic, payload))
