"""Builds the inventory of devices."""

from bridge.app.core import Core
from bridge.checks.feature import Checks
from bridge.devices.feature import Devices
from bridge.devices.inventory import Inventory
from bridge.devices.listing import DeviceListing
from bridge.devices.zigbee2mqtt import Zigbee2Mqtt
from bridge.devices.zigbee_values import ZigbeeValues
from bridge.store.devices import DeviceStore


def build_devices(core: Core, checks: Checks) -> Devices:
    config, feed, store = core.current_config, checks.values, DeviceStore(core.database)
    inventory = Inventory(config, core.problems, store, feed)
    zigbee_values = ZigbeeValues(store, inventory, feed)

    def make_gateway(base_topic: str) -> Zigbee2Mqtt:
        return Zigbee2Mqtt(
            base_topic, core.broker, core.problems, core.tasks, feed, inventory, zigbee_values, checks.comparison
        )

    listing = DeviceListing(config, inventory, feed, lambda: checks.registry.checks.values())
    listing.register(core.operations)
    devices = Devices(
        core.clock, config, core.broker, core.tasks, feed, inventory, listing, zigbee_values, make_gateway
    )
    checks.registry.comparison_needed.connect(devices.compare_with_retained)
    return devices
