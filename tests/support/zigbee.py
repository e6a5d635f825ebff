"""Entries of Zigbee2MQTT's `bridge/devices`, in the shapes that it gives them."""


def binary(name, on=True, off=False, **more):
    return {"type": "binary", "name": name, "property": name, "access": 1, "value_on": on, "value_off": off} | more


def numeric(name, unit, **more):
    return {"type": "numeric", "name": name, "property": name, "access": 1, "unit": unit} | more


def enum(name, *values):
    return {"type": "enum", "name": name, "property": name, "access": 1, "values": list(values)}


def address(number):
    return f"0x{number:016x}"


def device(number, name, *exposes, **more):
    definition = {"model": "M1", "vendor": "Maker", "description": "A sensor", "exposes": list(exposes)}
    return {
        "ieee_address": address(number),
        "friendly_name": name,
        "type": "EndDevice",
        "definition": definition,
    } | more


LEAK = binary("water_leak")
BATTERY = numeric("battery", "%")
TEMPERATURE = numeric("temperature", "°C")
