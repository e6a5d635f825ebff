"""What `mosquitto_sub -F %j` or `%J` printed: one JSON object a line."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from bridge.backtest.lines import BadLine
from bridge.backtest.times import TimeReader
from heartbeat.recording import RecordedMessage

_KEYS = ("tst", "topic", "payload")


def read_capture(lines: Iterable[str], times: TimeReader) -> Iterator[RecordedMessage]:
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            fields = json.loads(line, strict=False)
            message = _message(fields, number, times)
        except (json.JSONDecodeError, RecursionError):
            raise BadLine(number, "the line is cut off, or is not the JSON of mosquitto_sub -F %j") from None
        except ValueError as error:
            raise BadLine(number, str(error)) from None
        yield message


def _message(fields: Any, number: int, times: TimeReader) -> RecordedMessage:
    if lacking := [key for key in _KEYS if not isinstance(fields, dict) or key not in fields]:
        raise ValueError(f"the line has no '{lacking[0]}', so it is not from mosquitto_sub -F %j")
    topic, retain = fields["topic"], fields.get("retain", 0)
    if not isinstance(topic, str) or not topic:
        raise ValueError("'topic' must be text")
    topic.encode()  # raises if it is not
    if retain not in (0, 1):
        raise ValueError("'retain' must be 0 or 1")
    # Mosquitto 2.0 writes local time, a Z that means nothing, and then the offset.
    stamp = str(fields["tst"]).replace("Z+", "+").replace("Z-", "-")
    return RecordedMessage(times.read(stamp, number), topic, _payload(fields), bool(retain))


def _payload(fields: dict[str, Any]) -> bytes:
    """%j gives it as text, and %J as the JSON that it is."""
    payload, length = fields["payload"], fields.get("payloadlen")
    if payload is None and not length:
        return b""
    text = payload if isinstance(payload, str) else json.dumps(payload, ensure_ascii=False, separators=(",", ":"))
    return text.encode(errors="surrogateescape")
