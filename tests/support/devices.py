"""Devices and gateways, by what they really send."""

import json


class Zigbee2Mqtt:
    """It does not retain states, caches the last of each device, and sends them all again when it starts."""

    def __init__(self, home, states):
        self._home = home
        self.states = states

    async def start(self):
        await self._home.publish("zigbee2mqtt/bridge/state", {"state": "online"}, retain=True)
        await self.say_availability("online", *self.states)
        await self.report_all()

    async def stop(self):
        await self.say_availability("offline", *self.states)
        await self._home.publish("zigbee2mqtt/bridge/state", {"state": "offline"}, retain=True)

    async def hear_home_assistant_start(self):
        await self._home.publish("homeassistant/status", "online")
        await self._home.advance("30s")
        await self.report_all()

    async def report(self, name, **fields):
        self.states[name] |= fields
        await self._home.publish(f"zigbee2mqtt/{name}", self.states[name])

    async def report_all(self, **fields):
        self.states = {name: state | fields for name, state in self.states.items()}
        await self._burst({f"zigbee2mqtt/{name}": state for name, state in self.states.items()})

    async def say_availability(self, word, *names):
        await self._burst({f"zigbee2mqtt/{name}/availability": {"state": word} for name in names}, retain=True)

    async def rename(self, old, new):
        await self._home.publish(f"zigbee2mqtt/{old}", "", retain=True)
        self.states[new] = self.states.pop(old)
        await self.report(new)

    async def _burst(self, messages, retain=False):
        for topic, payload in messages.items():
            self._home.core.broker.send(topic, json.dumps(payload), retain=retain)
        await self._home.publish("zigbee2mqtt/bridge/logging", {"level": "info", "message": "Done"})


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
