"""Finds the device that a request names."""

from collections.abc import Iterable

from bridge.config import rules
from bridge.operations.table import RequestError
from heartbeat.devices.device import Device


def find_device(devices: Iterable[Device], name: str) -> Device:
    """Takes an id or a name, in any letter case."""
    devices, wanted = list(devices), name.casefold()
    found = [each for each in devices if wanted in (each.key.casefold(), each.id.casefold())]
    found = found or [each for each in devices if wanted in (each.name.casefold(), each.label.casefold())]
    if not found:
        hint = rules.suggestion(name, (each.label for each in devices))
        raise RequestError(f"there is no device '{name[:80]}'{hint}", "not_found")
    if len(found) > 1:
        raise RequestError(f"several devices have that name; give an id: {', '.join(each.key for each in found)}")
    return found[0]
