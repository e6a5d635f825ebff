"""Reads and changes the text of devices.yaml, which holds the owner's corrections of types."""

import json
import re
from typing import Any

import voluptuous as vol

from bridge.config import rules
from bridge.config.document import Mapping, Plain, read_yaml
from bridge.config.mistakes import ConfigError, Mistake
from bridge.config.sections import keys, list_of, named, text_or, validate
from heartbeat.devices.corrections import Correction, Corrections
from heartbeat.devices.device import Scalar
from heartbeat.values.types import ONLINE, TYPES

FILE_NAME = "devices.yaml"
MAX_FILE_BYTES = 256 * 1024
TYPE_WORDS = (*(kind for kind in TYPES if kind != ONLINE), "none")

_HEADER = "# What your devices' sensors really are. 'heartbeat2mqtt device set' writes here, and so may you.\n"
_NEEDS_NO_QUOTES = re.compile(r"(?!(true|false|null)$)([a-z_][\w.]*|0x[0-9a-f]+|[0-9a-f]{32})", re.IGNORECASE)


def _value(value: object) -> Scalar:
    """Takes what is typed as a device's message would be read."""
    if not isinstance(value, str | bool | int | float):
        raise ValueError("must be a value that the device sends, such as true or ON")
    if not isinstance(value, str):
        return value
    typed: Scalar = rules.data(Plain(value.lower() if value.lower() in ("true", "false") else value))
    return typed


def correction_of(given: dict[str, Any]) -> Correction:
    on, off = given.get("on", ()), given.get("off", ())
    if bool(on) != bool(off) or set(on) & set(off):
        raise vol.Invalid("'on' and 'off' go together, and must differ", ["on" if on else "off"])
    kind = None if given["type"] == "none" else given["type"]
    return Correction(kind, on, off, given.get("unit", ""), given.get("registry_id", ""))


_VALUES = list_of(rules.Rule(_value, rules.TEXT_SCHEMA), max_items=20)
MEANING = {"on": _VALUES, "off": _VALUES, "unit": rules.text}
_TYPE = rules.one_of(*TYPE_WORDS)
_LONG_FORM = keys({"type": _TYPE, **MEANING, "registry_id": rules.text}, ["type"])
_CORRECTION = text_or(_LONG_FORM, _TYPE.then(lambda kind: {"type": kind})).then(correction_of)


def _sensors(value: object) -> Any:
    if value is not None and (not isinstance(value, dict) or "type" in value):
        raise ValueError("needs the name of a sensor with its type in the line below, such as 'contact: leak'")
    return named(_CORRECTION).convert(value)


_FILE = named(rules.Rule(_sensors, {}), max_items=5000)


def read_corrections(content: bytes) -> Corrections:
    corrections: Corrections = validate(_FILE, read_yaml(content, FILE_NAME), FILE_NAME)
    return corrections


def with_entry(content: bytes, device: str, sensor: str, correction: Correction | None, note: str = "") -> bytes:
    """Sets or removes one entry. Only its own lines change, so the owner's comments and order stay."""
    wanted = {key: dict(entries) for key, entries in read_corrections(content).items()}
    wanted.setdefault(device, {}).pop(sensor, None)
    wanted[device] |= {sensor: correction} if correction else {}
    if not wanted[device]:
        del wanted[device]
    try:
        changed = _edited(content, device, sensor, correction, note, keep_device=device in wanted).encode()
        if len(changed) <= MAX_FILE_BYTES and read_corrections(changed) == wanted:
            return changed
    except (ConfigError, UnicodeError):
        pass
    trouble = "cannot take the change: it must be UTF-8, have a line for each sensor, and stay under 256 KiB"
    raise ConfigError([Mistake(f"{trouble}; make the change by hand", FILE_NAME)])


def _edited(content: bytes, device: str, sensor: str, new: Correction | None, note: str, *, keep_device: bool) -> str:
    document: Any = read_yaml(content, FILE_NAME) or {}
    newline = "\r\n" if b"\r\n" in content else "\n"
    lines = (content.decode("utf-8-sig") or _HEADER).splitlines()
    if device in document:
        head, entries = document.lines[device] - 1, document[device]
    else:
        head, entries = len(lines), None
        margin = _indent(lines[min(document.lines.values()) - 1]) if document else ""
        lines.append(f"{margin}{_scalar(device)}:{f'  # {note}' if note else ''}")
    start = end = _end_of(lines, head)
    indent = f"{_indent(lines[head])}  "
    if isinstance(entries, Mapping) and entries:
        indent = _indent(lines[min(entries.lines.values()) - 1])
        if sensor in entries:
            start = entries.lines[sensor] - 1
            end = _end_of(lines, start)
    comments = "".join(found[0] for line in lines[start:end] if (found := re.search(r"\s+#.*", line)))
    lines[start:end] = [f"{indent}{_scalar(sensor)}: {_entry_text(new)}{comments}"] if new else []
    if not keep_device:
        del lines[head]
    return newline.join([*(lines or _HEADER.splitlines()), ""])


def _indent(line: str) -> str:
    return line.removesuffix(line.lstrip(" "))


def _end_of(lines: list[str], start: int) -> int:
    """Finds the line after the last one that belongs to the key in line `start`."""
    end = start + 1
    for number in range(end, len(lines)):
        if lines[number].strip() and not lines[number].lstrip().startswith("#"):
            if len(_indent(lines[number])) <= len(_indent(lines[start])):
                break
            end = number + 1
    return end


def _entry_text(correction: Correction) -> str:
    values = {"on": correction.on, "off": correction.off}
    parts = [f"{key}: [{', '.join(map(_scalar, each))}]" for key, each in values.items() if each]
    texts = {"unit": correction.unit, "registry_id": correction.registry_id}
    parts += [f"{key}: {_scalar(each)}" for key, each in texts.items() if each]
    kind = correction.type or "none"
    return f"{{type: {kind}, {', '.join(parts)}}}" if parts else kind


def _scalar(value: Scalar) -> str:
    is_plain = isinstance(value, str) and _NEEDS_NO_QUOTES.fullmatch(value)
    return str(value) if is_plain else json.dumps(value, ensure_ascii=False)
