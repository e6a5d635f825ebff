"""Devices and gateways, by what they really send."""

from tests.support.zigbee import device
from tests.support.zigbee_simulator import BIRTH_TOPIC, SimulatedZigbee2Mqtt


class Zigbee2Mqtt:
    """Runs the simulated Zigbee2MQTT in a `Home`. Each step returns once the bridge has had what came of it."""

    def __init__(self, home, states, entries=None, **settings):
        """`states` is its cache, by name. Without `entries`, those are its devices, and they expose nothing."""
        self._home = home
        entries = entries or [device(number, name) for number, name in enumerate(states, start=1)]
        self.gateway = SimulatedZigbee2Mqtt(home.broker, home.clock, entries, states=states, **settings)

    async def start(self):
        self.gateway.start()
        await self.settle()

    async def stop(self):
        self.gateway.stop()
        await self.settle()

    async def hear_home_assistant_start(self):
        """It answers only with `homeassistant=True`."""
        await self._home.publish(BIRTH_TOPIC, "online")
        await self.settle()
        await self._home.advance("30s")
        await self.settle()

    async def report(self, *names, **fields):
        for name in names:
            self.gateway.report(name, **fields)
        await self.settle()

    async def rename(self, old, new):
        self.gateway.rename(old, new)
        await self.settle()

    async def settle(self):
        """Returns when neither it nor the bridge has more to say to the other. Call it after any use of `gateway`."""
        self.gateway.sync()
        before = None
        while before != self.gateway.sent:
            before = self.gateway.sent
            await self._home.publish("test/settled", "")
            await self._home.flush()
            self.gateway.sync()


def tasmota_sensor(watts):
    return {"Time": "2027-01-11T12:00:00", "ENERGY": {"Total": 1.234, "Power": watts, "Voltage": 230}}


def shelly_status(**switch):
    """Only what has changed."""
    params = {"ts": 1799665200.12, "switch:0": {"id": 0, **switch}}
    return {"src": "shellyplus1pm-a8032ab1", "dst": "shelly-heater/events", "method": "NotifyStatus", "params": params}


def frigate_event(event_id, camera, label):
    event = {"id": event_id, "camera": camera, "label": label}
    steps = (("new", 0.7), ("update", 0.8), ("end", 0.8))
    return [{"type": kind, "before": event, "after": event | {"top_score": score}} for kind, score in steps]


def rtl_433_event(time, celsius):
    """Its time is local, with no offset."""
    return {"time": time, "model": "Nexus-TH", "id": 71, "channel": 1, "battery_ok": 1, "temperature_C": celsius}


def owntracks(kind, seconds, **fields):
    """Its last will goes to the same topic as its positions."""
    return {"_type": kind, "tst": seconds, **fields}


def victron(value):
    return {"value": value}
