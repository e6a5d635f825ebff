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


def home_of_60():
    """Each device with the state that it reports while all is well."""
    kinds = [
        ("leak", [LEAK, BATTERY], {"water_leak": False, "battery": 90}),
        ("smoke alarm", [binary("smoke"), binary("battery_low")], {"smoke": False, "battery_low": False}),
        ("window", [binary("contact", on=False, off=True), BATTERY], {"contact": True, "battery": 80}),
        ("climate", [TEMPERATURE, numeric("humidity", "%")], {"temperature": 21, "humidity": 50}),
        ("motion", [binary("occupancy"), BATTERY], {"occupancy": False, "battery": 70}),
        ("plug", [numeric("power", "W")], {"power": 3}),
    ]
    rooms = ["Kitchen", "Bathroom", "Cellar", "Hall", "Attic", "Garage", "Study", "Bedroom", "Küche 2", "Sam's room"]
    pairs = enumerate(((room, kind) for room in rooms for kind in kinds), start=1)
    return [(device(number, f"{room}/{name}", *exposes), state) for number, (room, (name, exposes, state)) in pairs]
