import pytest

from bridge.config.document import dump_yaml
from bridge.suggestions.recipe import load_recipe
from bridge.suggestions.recipe_filling import fill
from bridge.suggestions.recipe_sensors import Home
from heartbeat.devices.exposes import sensors_of
from tests.support import zigbee_models as models
from tests.support.devices import Zigbee2Mqtt

DEVICES = {"Sink": models.LEAK_SENSOR, "Hall": models.SMOKE_ALARM, "Lamp": models.LAMP, "Button": models.BUTTON}


class DefaultHome:
    """A home with the essentials, whose devices have all reported, on a broker that keeps what it has."""

    def __init__(self, home):
        self._home = home

    async def start(
        self, devices=DEVICES, *, accepted=("leak", "smoke", "batteries", "offline"), keys="", silent=(), **settings
    ):
        self._home.broker.stop()
        self._home.broker.start(persistent=True)
        entries = [model.entry(number, name) for number, (name, model) in enumerate(devices.items(), start=1)]
        self.zigbee = Zigbee2Mqtt(self._home, {}, entries, **settings)
        self.gateway = self.zigbee.gateway
        self.gateway.start()
        types = {"online", *(sensor.type for model in devices.values() for sensor in sensors_of(model.exposes))}
        for recipe in (each for each in map(load_recipe, accepted) if types.issuperset(each.needs)):
            self._home.write(f"checks.d/{recipe.id}.yaml", dump_yaml(fill(recipe, {}, Home()).definition))
        await self._home.start(f"devices: {{zigbee2mqtt: zigbee2mqtt, {keys}}}")
        await self.settle()
        for name, model in devices.items():
            if name not in silent:
                self.gateway.report(name, **model.state)
        await self.wait("5m")

    async def settle(self):
        await self.zigbee.settle()
        await self._home.until(lambda: not any(each._list_reader for each in self._gateways()))
        await self.zigbee.settle()
        await self._home.until(lambda: not self._home.features.checks.comparison.is_comparing)

    async def wait(self, duration):
        await self.settle()
        await self._home.advance(duration)
        await self.settle()

    async def report(self, name, **fields):
        self.gateway.report(name, **fields)
        await self.settle()

    async def restart_broker(self, *, persistent=True, meanwhile=lambda: None):
        broker = self._home.core.broker
        self._home.broker.stop()
        self.gateway.sync()
        await self._home.until(lambda: not broker.client and not broker.watch_client)
        meanwhile()
        self._home.broker.start(persistent=persistent)
        self.gateway.sync()
        await self.settle()

    @property
    def told(self):
        """Such as "alert check.leak": the kind, and the tag without its key."""
        return [f"{each['kind']} {'.'.join(each['tag'].split('.')[:2])}" for each in self._home.on("notify/+")]

    @property
    def last(self):
        return self._home.on("notify/+")[-1]

    def status(self, check):
        return self._home.features.checks.state_of(check)["status"]

    async def listed(self, field="state"):
        return {each["name"]: each[field] for each in (await self._home.ask("device/list"))["devices"]}

    def _gateways(self):
        return self._home.features.devices._gateways.values()


@pytest.fixture
def house(mosquitto, home):
    return DefaultHome(home)
