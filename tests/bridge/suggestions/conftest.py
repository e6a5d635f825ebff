import json

import pytest

from tests.support.zigbee import TEMPERATURE, binary, device

GARAGE = device(1, "Garage door", binary("contact", on=False, off=True))
FREEZER = device(2, "Freezer", TEMPERATURE)


@pytest.fixture
def start_with_model(home, model):
    """A home with a garage door and a freezer."""

    async def start(config=""):
        await home.start(f"models: {json.dumps({'main': model.config()})}\ndevices: {{zigbee2mqtt: z}}\n{config}")
        await home.publish("z/bridge/devices", [GARAGE, FREEZER], retain=True)
        await home.until(lambda: len(list(home.features.devices.inventory)) == 2)
        await home.settle()

    return start
