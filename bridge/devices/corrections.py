"""Follows devices.yaml, and serves the requests that change it."""

import codecs
import logging
import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from bridge.config import rules
from bridge.config.corrections import (
    FILE_NAME,
    MAX_FILE_BYTES,
    MEANING,
    TYPE_WORDS,
    correction_of,
    read_corrections,
    with_entry,
)
from bridge.config.current import CurrentConfig
from bridge.config.document import locate, read_bytes, read_yaml
from bridge.config.load import Config
from bridge.config.mistakes import ConfigError, Mistake
from bridge.config.sections import keys, validate
from bridge.devices.inventory import Inventory, find_device
from bridge.operations.table import Data, Operations, Request, RequestError
from bridge.util.files import write_atomically
from heartbeat.devices.corrections import (
    Correction,
    Corrections,
    Misfit,
    corrected,
    entries_of,
    meant_sources,
    sensors_after,
    source_of,
)
from heartbeat.devices.device import Device
from heartbeat.values.types import ONLINE

log = logging.getLogger(__name__)

AUTO = "auto"
"""The type that takes a correction back."""
_LAST_GOOD = "last-good-devices.yaml"
_KIND = "devices"
_UPDATE = keys(
    {"id": rules.text, "sensor": rules.text, "type": rules.one_of(*TYPE_WORDS, AUTO), **MEANING}, ["id", "type"]
)


def read_file(config: Config) -> tuple[bytes, Corrections]:
    """Gives the content of devices.yaml and what it says, or raises ConfigError. Without the file, there are none."""
    path = config.path.parent / FILE_NAME
    if not os.path.lexists(path):
        return b"", {}
    content = read_bytes(path, FILE_NAME, max_bytes=MAX_FILE_BYTES)
    if not content and _last_good(config)[1]:
        raise ConfigError(
            [Mistake("is empty, as after a save that was cut short; if you mean it, delete it", FILE_NAME)]
        )
    return content, read_corrections(content)


def _last_good(config: Config) -> tuple[bytes, Corrections]:
    with suppress(ConfigError):
        content = read_bytes(config.data_dir / _LAST_GOOD, FILE_NAME, max_bytes=MAX_FILE_BYTES)
        return content, read_corrections(content)
    return b"", {}


def _as_text(content: bytes) -> str:
    """Decodes YAML, which is UTF-8, or UTF-16 with a byte order mark."""
    return content.decode("utf-16" if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8")


class CorrectionFile:
    def __init__(self, current_config: CurrentConfig, inventory: Inventory) -> None:
        self._current_config = current_config
        self._inventory = inventory
        self._path = current_config.config.path.parent / FILE_NAME
        self._content = b""
        self._corrections: Corrections = {}
        """Those of the last good version."""

    def load(self) -> None:
        self._content, self._corrections = _last_good(self._current_config.config)
        self._inventory.correct(self._corrections)
        self._current_config.also_watched[_KIND] = [self._path]
        self._current_config.reloaded.connect(self._reload)
        self._reload()

    def _read(self) -> bytes:
        """Takes up the file as it is now, so that a change overwrites no edit. A mistake in it raises ConfigError."""
        try:
            content, corrections = read_file(self._current_config.config)
        except ConfigError as error:
            self._current_config.report(_KIND, error.mistakes)
            raise
        self._current_config.report(_KIND, [])
        if content != self._content:
            self._content, self._corrections = content, corrections
            self._save_last_good()
            self._inventory.correct(corrections)
        return content

    def _reload(self) -> None:
        with suppress(ConfigError):
            self._read()

    def _save_last_good(self) -> None:
        path = self._current_config.config.data_dir / _LAST_GOOD
        try:
            write_atomically(path, _as_text(self._content))
        except OSError as error:
            log.warning("The copy of %s in %s could not be saved: %s", FILE_NAME, path.parent, error.strerror)

    def register(self, operations: Operations) -> None:
        operations.register("device/update", self._update, _UPDATE, "edit")
        operations.register("device/corrections", self._list, keys({}), "read")

    def _update(self, request: Request) -> Data:
        body, content = request.body, self._read()
        device = find_device(self._inventory.uncorrected(), body["id"])
        try:
            changes = self._changes(device, body)
        except Misfit as error:
            raise RequestError(str(error)) from None
        entries = list(entries_of(device, self._corrections))
        for source, correction in changes.items():
            old = [(key, name) for key, name, each in entries if source_of(device, name, each) == source]
            place = (old[-1][0] if old else device.key, source)
            if correction:
                content = with_entry(content, *place, correction, note=" ".join(device.label.split()))
            for each in (each for each in old if each != place or not correction):
                content = with_entry(content, *each, None)
        if content != self._content:
            write_atomically(Path(os.path.realpath(self._path)), content.decode())
            self._read()
        return self._described(device)

    def _changes(self, device: Device, body: Data) -> dict[str, Correction | None]:
        """Returns the corrections by property or entity. None takes a correction back."""
        named = [body["sensor"]] if "sensor" in body else []
        if body["type"] == AUTO:
            sources = self._corrected_sources(device)
            if named and named[0] not in {*sources, *(each.source for each in device.sensors)}:
                raise Misfit(
                    f"{device.label} has no sensor '{named[0]}'; corrected are: {', '.join(sources) or 'none'}"
                )
            return dict.fromkeys(named or sources)
        correction: Correction = validate(correction_of, body)
        changes: dict[str, Correction | None] = {}
        for source in named or meant_sources(device, correction.type):
            sensors_after(device, source, correction)
            registry_id = next((each.registry_id for each in device.sensors if each.source == source), "")
            changes[source] = replace(correction, registry_id=registry_id)
        return changes

    def _corrected_sources(self, device: Device) -> list[str]:
        return [source_of(device, name, each) for _, name, each in entries_of(device, self._corrections)]

    def _described(self, before: Device) -> Data:
        device, sources = corrected(before, self._corrections), self._corrected_sources(before)
        typed = {each.source: each for each in reversed(device.sensors) if each.type != ONLINE or each.on}
        sensors = [
            {
                "sensor": source,
                "type": typed[source].type if source in typed else "none",
                "guessed": source in typed and typed[source].guessed,
                "corrected": source in sources,
            }
            for source in sorted({*typed, *sources})
        ]
        return {"id": device.key, "name": self._current_config.redact(device.label), "sensors": sensors}

    def _list(self, request: Request) -> Data:
        corrections = self._corrections
        troubles: dict[tuple[str, str], str | None] = {}
        for device in self._inventory.uncorrected():
            for key, name, correction in entries_of(device, corrections):
                troubles[key, name] = _trouble(device, name, correction)
        document = read_yaml(self._content, FILE_NAME)
        listed = [
            {
                "device": key,
                "sensor": name,
                "type": correction.type or "none",
                "line": locate(document, [key, name], "").line,
                "unused": troubles.get((key, name), f"there is no device '{key}'"),
            }
            for key, entries in corrections.items()
            for name, correction in entries.items()
        ]
        return {"corrections": self._current_config.redact.data(listed)}


def _trouble(device: Device, name: str, correction: Correction) -> str | None:
    try:
        sensors_after(device, source_of(device, name, correction), correction)
    except Misfit as error:
        return str(error)
    return None
