"""Follows Home Assistant's registries, and the attributes that give an entity its type."""

import asyncio
import time
from collections.abc import Callable, Mapping
from typing import Any

from bridge.devices.inventory import DEVICES_PER_TURN, Inventory
from bridge.homeassistant.connection import ApiConnection
from bridge.homeassistant.entity_adapter import IDLE_SECONDS, changed_state
from bridge.intake.intake import Intake
from heartbeat.devices.device_classes import DOMAINS, TYPE_ATTRIBUTES
from heartbeat.devices.homeassistant import DeviceBuilder, Registries
from heartbeat.values.reading import Source
from heartbeat.values.types import HOME_ASSISTANT

# Pairing one device changes the registries many times.
GATHER_SECONDS = 0.5
_REGISTRIES = ("device", "entity", "area", "label")


class RegistryReader:
    def __init__(self, intake: Intake, inventory: Inventory, on_listed: Callable[[], None]) -> None:
        self._intake = intake
        self._inventory = inventory
        self._on_listed = on_listed
        self._attributes: dict[str, dict[str, Any]] = {}
        self._stateless: set[str] = set()
        self._gone: set[str] = set()

    async def load(self, connection: ApiConnection) -> None:
        for name in _REGISTRIES:
            await connection.ask("subscribe_events", event_type=f"{name}_registry_updated")
        self._attributes = {}
        self._apply({"a": await connection.states([f"{domain}.*" for domain in DOMAINS])})
        await self._list(connection)

    async def follow(self, connection: ApiConnection) -> None:
        due: float | None = None
        while True:
            events = await connection.next_events(IDLE_SECONDS if due is None else max(due - time.monotonic(), 0.01))
            changed = [self._apply(event) for event in events]
            if due is None and (any(changed) or self._find_gone() != self._gone):
                due = time.monotonic() + GATHER_SECONDS
            if due is not None and time.monotonic() >= due:
                due = None
                await self._list(connection)
            elif due is None and not events:
                await connection.ask("get_config")  # which proves the link
            await asyncio.sleep(0)

    def _apply(self, event: Mapping[str, Any]) -> bool:
        """Takes an event, and returns whether the devices may have changed."""
        changed = "event_type" in event or "a" in event or "r" in event
        for entity, state in event.get("a", {}).items():
            self._attributes[entity] = _type_attributes(state.get("a", {}))
        for entity, change in event.get("c", {}).items():
            known = self._attributes.get(entity, {})
            self._attributes[entity] = _type_attributes(changed_state({"a": known}, change)["a"])
            changed |= self._attributes[entity] != known
        for entity in event.get("r", ()):
            self._attributes.pop(entity, None)
        return changed

    def _find_gone(self) -> set[str]:
        """Lists the entities with no state and no registry entry that are known to have been removed."""
        readings = self._intake.values.readings
        return {name for name in self._stateless if (each := readings.get(Source("entity", name))) and each.cleared}

    async def _list(self, connection: ApiConnection) -> None:
        devices, entities, areas, labels = [
            await connection.ask(f"config/{name}_registry/list") for name in _REGISTRIES
        ]
        registries = Registries(
            {each["id"]: each for each in devices or ()},
            {each["entity_id"]: each for each in entities or ()},
            {each["area_id"]: each["name"] for each in areas or ()},
            {each["label_id"]: each["name"] for each in labels or ()},
        )
        before = list(self._inventory.listed_by(HOME_ASSISTANT).values())
        unregistered = {sensor.source for device in before for sensor in device.sensors if not sensor.registry_id}
        self._stateless = unregistered - self._attributes.keys()
        self._gone = self._find_gone()
        builder, found = DeviceBuilder(registries, self._attributes, before, self._gone), {}
        for count, device in enumerate(builder.devices()):
            found[device.id] = device
            if count % DEVICES_PER_TURN == 0:
                await asyncio.sleep(0)
        self._inventory.report_faults(HOME_ASSISTANT, builder.faults)
        await self._inventory.replace(HOME_ASSISTANT, found)
        self._on_listed()


def _type_attributes(attributes: Mapping[str, Any]) -> dict[str, Any]:
    return {key: attributes[key] for key in TYPE_ATTRIBUTES if key in attributes}
