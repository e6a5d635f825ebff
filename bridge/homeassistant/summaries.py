"""Texts and lists cut to what Home Assistant's entities can hold."""

import json
from typing import Any

from bridge.util.text import one_line
from cron.text import encodable

MAX_STATE_CHARS = 255
# Past 16,384 bytes of attributes, Home Assistant logs a warning and records none of them.
MAX_TEXT_BYTES = 8000
MAX_ALERTS_BYTES = 6000
_SPECIAL_STATES = ("None", "unknown", "unavailable")


def _size(value: object) -> int:
    return len(encodable(json.dumps(value, ensure_ascii=False)).encode())


def shortened(text: str, max_bytes: int) -> str:
    """Cuts a text to so many bytes of JSON, where one character takes up to six."""
    if len(text) * 6 < max_bytes:
        return text
    kept = text[:max_bytes]
    while (size := _size(kept)) > max_bytes:
        kept = kept[: len(kept) * max_bytes // size]
    return text if kept == text else kept + "…"


def as_state(text: str) -> str:
    line = one_line(text, MAX_STATE_CHARS)
    return f'"{line}"' if line in _SPECIAL_STATES else line


def of_output(output: str | None) -> dict[str, object]:
    return {"summary": as_state(output or "") or "No output", "output": shortened(output or "", MAX_TEXT_BYTES)}


def of_check(state: dict[str, Any], priority: str) -> dict[str, object]:
    """Sums up a check. An open alert is a problem even while it is `unknown`, and `unknown` is never shown as fine."""
    alerts: list[object] = []
    for alert in state["alerts"]:
        brief = alert | {"message": shortened(alert["message"], 500)}
        if _size([*alerts, brief]) > MAX_ALERTS_BYTES:
            break
        alerts.append(brief)
    message = state["message"] or ""
    prefix = "Unknown: " if message and state["status"] == "unknown" and not state["alerts"] else ""
    return {
        "problem": "ON" if state["alerts"] else "OFF" if state["status"] == "ok" else None,
        "summary": as_state(prefix + message) or ("All clear" if state["status"] == "ok" else "Not checked yet"),
        "attributes": {
            "check": state["id"],
            "status": state["status"],
            "message": shortened(message, MAX_TEXT_BYTES),
            "priority": priority,
            "members": state["members"],
            "snoozed_until": state["snoozed_until"],
            "muted": state.get("muted", False),
            "open_alerts": len(state["alerts"]),
            "alerts": alerts,
        },
    }


def of_notification(notification: dict[str, Any], base_topic: str) -> dict[str, object]:
    fields = {key: shortened(value, 500) if isinstance(value, str) else value for key, value in notification.items()}
    message = shortened(notification["message"], MAX_TEXT_BYTES)
    return fields | {"event_type": notification["kind"], "message": message, "base_topic": base_topic}
