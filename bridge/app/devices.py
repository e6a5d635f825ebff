"""Builds what lists and corrects the devices, and registers its requests."""

from bridge.app.checks import Checks
from bridge.app.core import Core
from bridge.devices.adapter import DeviceAdapter
from bridge.devices.corrections import CorrectionFile, CorrectionRequests
from bridge.devices.listing import DeviceListing
from heartbeat.check import Check


def register_device_requests(core: Core, checks: Checks, devices: DeviceAdapter) -> None:
    def watching() -> list[Check]:
        return [check for check in checks.registry.owners_checks if not checks.registry.states[check.id].paused]

    listing = DeviceListing(core.current_config, devices, watching)
    listing.register(core.operations)
    corrections = CorrectionFile(core.current_config, devices.inventory.correct)
    corrections.load()  # before the devices, whose stored values are of the corrected types
    CorrectionRequests(core.current_config, corrections, devices.inventory.uncorrected).register(core.operations)
