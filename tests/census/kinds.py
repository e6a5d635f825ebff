"""The kinds of alert in 21 public Home Assistant configs, each with the cases that stand for it.

A model sorted the configs' notifying automations into these kinds. A kind weighs as many configs as have it.
"""

from dataclasses import dataclass
from datetime import timedelta

import httpx2

from tests.census import house
from tests.census.house import Site, Thing, flag, hours_around_now, now, person, sensor
from tests.e2e.homeassistant import integrations
from tests.e2e.homeassistant.hass import URL, rig

STAGES = ("at home", "leaving", "away", "restart")
SOON, NEVER = "every 3s", "0 3 29 2 *"
THINGS = []


@dataclass(frozen=True, eq=False)
class Case:
    recipe: str
    inputs: dict | None
    """With None, the bridge must suggest it by itself."""
    quiet: list
    """The steps of its twin, which comes close and must send nothing."""
    alert: list
    message: str
    stage: str = STAGES[0]
    before: tuple = ()
    twin: dict | None = None
    """For what cannot be driven, such as the clock: the inputs of a second use, which must send nothing."""
    button: tuple = ()
    """The title of one that is then pressed, and the entity and the state that show that it has worked."""


@dataclass(frozen=True)
class Kind:
    name: str
    configs: int
    cases: list
    lacks: str = ""
    """A main part of it that its cases do not show. Such a kind does not count."""


def own(thing):
    THINGS.append(thing)
    return thing


def changes(recipe, inputs, thing, quiet, alert, message, **more):
    """Returns the case of one thing that sends some states, and then others. `inputs` gain it as `sensors`."""
    if thing not in THINGS:
        own(thing)
    inputs = inputs if inputs is None else {"sensors": thing.entity} | inputs
    return Case(recipe, inputs, [thing.shows(*quiet)], [thing.shows(*alert)], message, **more)


def detector(recipe, device_class, name, message):
    """Its twin drops out and comes back."""
    thing = own(flag(name, device_class))
    return Case(recipe, None, [thing.becomes_reachable(False, True)], [thing.shows("ON")], message)


def scheduled(recipe, message, **inputs):
    return Case(recipe, inputs | {"schedule": SOON}, [], [], message, twin=inputs | {"schedule": NEVER})


def forecast(hass):
    unusual = {0: {"condition": "rainy"}, 3: {"wind_speed": 90}, 8: {"temperature": -4}}
    integrations.set_forecast(hass, unusual)


def far_forecast(hass):
    integrations.set_forecast(hass, {30: {"condition": "rainy", "wind_speed": 90, "temperature": -4}})


def bins(days, *names):
    def step(hass):
        for name in names:
            integrations.add_day(hass, "calendar.bins", name, now().date() + timedelta(days=days))

    return step


def appointment(summary, minutes):
    return lambda hass: integrations.add_event(hass, "calendar.family", summary, timedelta(minutes=minutes))


def cloud(*states):
    def step(hass):
        [entry] = hass.command("config_entries/get", domain="flaky")
        for state in states:
            hass.set_state("flaky.cloud", state)
            integrations.reload_integration(hass, entry["entry_id"])

    return step


def add_automation(hass):
    action = {"action": "input_boolean.turn_on", "target": {"entity_id": "{{ trigger.event.data.lamp }}"}}
    hass.create("automation", {"triggers": [{"trigger": "event", "event_type": "dusk"}], "actions": [action]})


def event(kind, **data):
    return lambda hass: hass.post(f"/api/events/{kind}", data)


def sign_in(token):
    return lambda hass: httpx2.get(f"{URL}/api/config", headers={"Authorization": f"Bearer {token or hass.token}"})


def everybody_leaves(hass):
    for name in house.PEOPLE:
        person(name, "not_home")(hass)


def check_in(path):
    return lambda hass: hass.call("mqtt.publish", topic=f"census/checkin/{path}", payload="The disk is full.")


def firmware(latest):
    return {"installed_version": "1.0", "latest_version": latest}


def robot(*states):
    return [{"state": state} for state in states]


def in_days(days):
    return (now() + timedelta(days=days)).isoformat()


NOW = {"hours": hours_around_now()}
WEATHER = {"weather": "weather.station"}
QUESTION = {
    "message": "Open the garage?",
    "button": "Open it",
    "action": "input_boolean.turn_on",
    "target": "input_boolean.garage",
}
BLIP = ("ON", "OFF")

printer = own(Thing("update", "Printer", firmware("1.0"), part="Firmware"))
plug = own(Thing("switch", "Garden plug", "OFF"))
bell = own(Thing("event", "Gate bell", device_class="doorbell", event_types=["ring", "motion"]))
skylight = own(flag("Skylight", "window"))
terrace = own(flag("Terrace", "door"))
back_lock = own(Thing("lock", "Back lock", "LOCKED", payload_lock="LOCKED"))
thermostat = own(Thing("climate", "Thermostat", "idle"))
rain = own(flag("Roof", "moisture", part="Rain"))
panel = own(Thing("alarm_control_panel", "House alarm", "disarmed"))
car_battery = own(sensor("Car", 80, "%", part="Charge"))
car_plug = own(flag("Car", "plug", part="Cable"))
cycles = own(sensor("Dryer cycles", 300))
solar = own(sensor("Solar today", 12.5, "kWh"))
inside, outside = (own(sensor(name, 26, "°C", "temperature")) for name in ("Lounge", "Outside"))

KINDS = [
    Kind(
        "Someone arrives or leaves",
        15,
        [
            Case(
                "arrives",
                {"away": "2s"},
                [person("ann", "Work", "not_home")],
                [person("ann", "home")],
                "Ann has come home.",
            ),
            Case("leaves", None, [person("bob", "not_home", "home")], [everybody_leaves], "Bob has left", "leaving"),
        ],
    ),
    Kind(
        "Washer, dryer or dishwasher finished",
        14,
        [
            changes("washer-finished", None, sensor("Washer", 0, "W", "power"), [900, 2, 900], [1], "Washer has fin"),
            changes("done", {}, sensor("Dishwasher", "ready"), ["run", "pause", "run"], ["finished"], "has finished"),
        ],
    ),
    Kind(
        "Update available",
        13,
        [
            Case(
                "updates",
                NOW | {"days": f"{now():%A}".lower()},
                [printer.becomes_reachable(False, True)],
                [printer.shows(firmware("1.1"))],
                "These updates are waiting:\nPrinter",
            )
        ],
    ),
    Kind(
        "Refill or empty",
        13,
        [
            changes("supplies", None, sensor("Printer", 60, "%", part="Black ink"), [30], [8], "Black ink is running"),
            changes("supplies", None, sensor("Fern", 60, "%", "moisture"), [30], [9], "Fern is running out: 9 %"),
        ],
    ),
    Kind("Water leak", 12, [detector("leak", "moisture", "Sink", "Water at Sink!")]),
    Kind(
        "Low battery",
        12,
        [changes("batteries", None, sensor("Remote", 90, "%", "battery"), [9, 60], [8], "battery of Remote is low")],
    ),
    Kind(
        "Door, window or garage left open",
        11,
        [changes("open", None, flag("Garage", "garage_door"), BLIP, ["ON"], "Garage has been left open.")],
    ),
    Kind(
        "Device or hub offline",
        11,
        [Case("offline", None, [plug.becomes_reachable(False, True)], [plug.becomes_reachable(False)], "plug is off")],
    ),
    Kind(
        "Doorbell",
        11,
        [changes("doorbell", None, bell, [{"event_type": "motion"}], [{"event_type": "ring"}], "Gate bell")],
    ),
    Kind(
        "Disk, CPU, memory or RAID of a host",
        11,
        [
            changes("above", {"limit": 90}, sensor("NAS disk", 60, "%"), [89], [95], "NAS disk is at 95"),
            Case("disk", {"limit": 10}, [], [], "% full.", twin={"limit": 99}),
            changes("state", {"is_not": "normal"}, sensor("NAS RAID", "normal"), ["Normal"], ["degraded"], "degraded"),
        ],
    ),
    Kind(
        "Smoke, CO or gas",
        10,
        [
            detector("smoke", "smoke", "Landing", "Smoke at Landing!"),
            detector("carbon-monoxide", "carbon_monoxide", "Boiler", "Carbon monoxide at Boiler!"),
            detector("gas", "gas", "Hob", "Gas at Hob!"),
        ],
    ),
    Kind(
        "Open or unlocked when leaving, or at bedtime",
        10,
        [
            Case("open-away", None, [skylight.shows("ON")], [], "Skylight is open, and nobody is home.", "leaving"),
            Case(
                "unlocked-away",
                None,
                [back_lock.shows("UNLOCKED")],
                [],
                "Back lock is unlocked, and nobody is home.",
                "leaving",
                button=("Lock it", back_lock.entity, "locked"),
            ),
            changes("open-at-night", NOW, terrace, BLIP, ["ON"], "Terrace is still open."),
        ],
    ),
    Kind(
        "Motion or a door while nobody is home",
        10,
        [
            changes("motion-away", None, flag("Hall", "motion"), BLIP, ["ON"], "motion at Hall", stage="away"),
            changes(
                "open-away", None, flag("Cellar", "door"), BLIP, ["ON"], "Cellar is open, and nobody", stage="away"
            ),
        ],
    ),
    Kind(
        "Camera saw a person, car or parcel",
        10,
        [changes("camera", {}, flag("Drive", part="Person"), ["None", "OFF"], ["ON"], "Drive Person")],
    ),
    Kind(
        "Internet or a service down, IP changed, certificate",
        10,
        [
            changes("state", {"is": "off", "for": "5m"}, flag("WAN", state="ON"), ["OFF", "ON"], ["OFF"], "WAN: off"),
            Case("site-down", {"url": Site.url}, [Site.answers(503, 200)], [Site.answers(503)], "/health is down"),
            changes("change", {}, sensor("Address", "192.0.2.1"), ["192.0.2.1"], ["192.0.2.9"], "to 192.0.2.9"),
            changes("due", NOW, sensor("Cert", in_days(80), None, "timestamp"), [in_days(20)], [in_days(9)], "Cert: "),
        ],
    ),
    Kind(
        "Dated or timed reminder",
        9,
        [
            Case(
                "reminder",
                {"message": "Take the pills.", "schedule": SOON},
                [],
                [],
                "Take the pills.",
                twin={"message": "A leap day.", "schedule": NEVER},
            )
        ],
    ),
    Kind(
        "Home Assistant started or stopped",
        9,
        [
            Case(
                "ha-started",
                {},
                [lambda hass: hass.call("homeassistant.reload_core_config")],
                [lambda hass: rig("start-hass")],
                "Home Assistant has started.",
                "restart",
            )
        ],
        lacks="a stop is told only once it has lasted, as a problem of the bridge",
    ),
    Kind(
        "Weather warning, wind, lightning, rain, outdoor air",
        9,
        [
            Case("storm-ahead", WEATHER, [far_forecast], [forecast], "Wind of up to 90 km/h is forecast."),
            Case("frost-ahead", WEATHER, [far_forecast], [forecast], "Frost is forecast, down to -4"),
            changes("rain", None, rain, ["None", "OFF"], ["ON"], "It has begun to rain"),
            changes("above", {"limit": 100}, sensor("Air quality", 30), [90], [160], "Air quality is at 160"),
        ],
    ),
    Kind(
        "Window open with rain or heating; airing advice",
        9,
        [
            Case("window-rain", None, [skylight.shows("ON")], [rain.shows("ON")], "Skylight is open, and it is rain"),
            Case("window-heating", None, [], [thermostat.shows("heating")], "Skylight is open, and the heating is on."),
            Case("window-before-rain", WEATHER, [far_forecast], [forecast], "Skylight is open, and rain or snow"),
            Case(
                "airing",
                {"inside": inside.entity, "outside": outside.entity},
                [outside.shows(25.5)],
                [outside.shows(20)],
                "Open the windows",
            ),
        ],
    ),
    Kind(
        "A question whose answer does something",
        9,
        [
            Case(
                "question",
                QUESTION | {"schedule": SOON},
                [],
                [],
                "Open the garage?",
                twin=QUESTION | {"schedule": NEVER},
                button=("Open it", "input_boolean.garage", "on"),
            )
        ],
    ),
    Kind(
        "A door or lock was used, or a lock jammed",
        8,
        [
            changes("unlocked", {}, Thing("lock", "Front lock", "LOCKED"), ["LOCKED"], ["UNLOCKED"], "was unlocked."),
            changes("opened", {}, flag("Safe", "opening"), ["None", "OFF"], ["ON"], "Safe was opened."),
            changes("jammed", None, Thing("lock", "Shed", "LOCKED"), ["UNLOCKED", "LOCKED"], ["JAMMED"], "Shed is jam"),
        ],
    ),
    Kind(
        "Power cut, UPS or home battery",
        8,
        [
            changes("power-cut", None, flag("UPS", "power", "ON", part="Mains"), ["OFF", "ON"], ["OFF"], "no mains"),
            changes("below", {"limit": 20}, sensor("House store", 70, "%"), [21], [12], "House store is at 12"),
        ],
    ),
    Kind(
        "Vacuum or mower stuck or done",
        8,
        [
            changes(
                "problem",
                None,
                Thing("vacuum", "Upstairs robot", {"state": "docked"}),
                robot("cleaning", "error", "cleaning"),
                robot("error"),
                "Upstairs robot reports a fault.",
            ),
            changes(
                "done",
                {},
                Thing("vacuum", "Downstairs robot", {"state": "docked"}),
                robot("cleaning", "paused", "cleaning"),
                robot("returning", "docked"),
                "Downstairs robot has finished.",
            ),
        ],
    ),
    Kind(
        "Alarm panel triggered, armed or disarmed",
        7,
        [
            changes("alarm-armed", {}, panel, ["arming", "disarmed"], ["arming", "armed_away"], "alarm is armed."),
            changes("alarm-triggered", None, panel, [], ["pending", "triggered"], "been triggered!", stage="leaving"),
            changes("alarm-disarmed", {}, panel, [], ["disarmed"], "House alarm is disarmed.", stage="away"),
        ],
    ),
    Kind(
        "A device reports a fault",
        7,
        [changes("problem", None, flag("Heat pump", "problem"), BLIP, ["ON"], "Heat pump reports a fault.")],
    ),
    Kind(
        "Mail or parcel delivered",
        7,
        [changes("mail", {}, flag("Letterbox", "vibration"), ["None", "OFF"], BLIP, "have come at Letterbox")],
    ),
    Kind(
        "3D printer, oven, grill or timer done",
        7,
        [
            changes("done", {}, sensor("Prusa", "idle"), ["printing", "paused", "printing"], ["finished"], "Prusa has"),
            changes("above", {"limit": 70}, sensor("Roast", 20, "°C"), [69], [72], "Roast is at 72"),
        ],
    ),
    Kind(
        "Fridge or freezer warm, or its door open",
        6,
        [
            changes("freezer", None, sensor("Freezer", -19, "°C", "temperature"), [-9, -18], [-6], "is too warm: -6"),
            changes("fridge-door-open", None, flag("Fridge door", "door"), BLIP, ["ON"], "Fridge door has been left"),
        ],
    ),
    Kind(
        "Damp, CO2 or frost",
        6,
        [
            changes("basement-damp", None, sensor("Basement", 55, "%", "humidity"), [68], [80], "damp at Basement"),
            changes("study-co2", None, sensor("Study", 600, "ppm", "carbon_dioxide"), [1200], [1800], "is stale: 1800"),
            changes("frost", None, sensor("Greenhouse", 9, "°C", "temperature"), [4], [1], "Frost is near"),
        ],
    ),
    Kind(
        "Room or tank too hot or cold",
        6,
        [
            changes("above", {"limit": 28}, sensor("Aquarium", 25, "°C", "temperature"), [28], [30], "is at 30"),
            changes("below", {"limit": 16}, sensor("Nursery", 20, "°C", "temperature"), [16], [14], "is at 14"),
        ],
    ),
    Kind(
        "Bin day",
        6,
        [
            Case(
                "bins",
                {"calendar": "calendar.bins", "schedule": SOON},
                [bins(0, "Glass"), bins(2, "Plastic")],
                [bins(1, "Organic", "Paper")],
                "Collected tomorrow: Organic, Paper.",
            )
        ],
    ),
    Kind(
        "Car: plug in, fuel, charge",
        6,
        [
            Case(
                "general",
                {"sensor": car_battery.entity, "below": 50, "sensor2": car_plug.entity, "is2": "off"} | NOW,
                [car_plug.shows("ON"), car_battery.shows(30)],
                [car_plug.shows("OFF")],
                "Car Charge: 30",
            ),
            changes("supplies", None, sensor("Van", 70, "%", part="Fuel"), [40], [10], "Van Fuel is running out"),
        ],
    ),
    Kind(
        "Something left on",
        6,
        [changes("left-on", {}, Thing("switch", "Iron", "OFF"), BLIP, ["ON"], "Iron has been left on.")],
    ),
    Kind(
        "Failed login, new device, automation error, expired login",
        6,
        [
            Case("failed-login", None, [sign_in(None)], [sign_in("mistyped")], "A login to Home Assistant has failed."),
            Case(
                "new-device",
                {},
                [sensor("New lamp", 1).announce],
                [Thing("device_tracker", "Tablet", "home").announce],
                "has found a new device: tablet.",
            ),
            Case(
                "ha-automations",
                None,
                [event("dusk", lamp="input_boolean.lamp")],
                [event("dusk", lamp="no lamp")],
                "has failed: ",
                before=(add_automation,),
            ),
            Case(
                "ha-integrations",
                None,
                [cloud("down", "up")],
                [cloud("signed out")],
                "Flaky Cloud (Account) does not work. It needs you to sign in again.",
                before=(lambda hass: integrations.add_integration(hass, "flaky"),),
            ),
        ],
    ),
    Kind(
        "Unusual power or water use, or heating that fails",
        5,
        [changes("constant-use", {}, sensor("Water flow", 0, "L/min"), [8, 0], [0.4], "use without a pause")],
        lacks="`unusual-use` needs a week of history, and `heating-fails` an hour",
    ),
    Kind(
        "Energy prices, solar and meter reports",
        5,
        [
            changes("below", {"limit": 0.1}, sensor("Price", 0.3, "EUR/kWh"), [0.12], [0.04], "Price is at 0.04"),
            scheduled("report", "Solar today: 12.5 kWh", sensor=solar.entity),
        ],
    ),
    Kind(
        "Calendar event or time to leave",
        5,
        [
            Case(
                "calendar-event",
                {"calendar": "calendar.family"},
                [appointment("Theatre", 90)],
                [appointment("Dentist", 20)],
                " Dentist",
            )
        ],
    ),
    Kind(
        "Morning or evening briefing",
        4,
        [scheduled("briefing", "The next 12 hours bring 9", calendar="calendar.family", **WEATHER)],
    ),
    Kind(
        "Backup or outside job failed",
        3,
        [
            Case(
                "checkin",
                {"job": "backup"},
                [check_in("backup/start"), check_in("backup")],
                [check_in("backup/fail")],
                "backup has failed. The disk is full.",
            )
        ],
    ),
    Kind(
        "Upkeep due by use or since last done",
        3,
        [
            Case(
                "chore",
                {"message": "Descale.", "every": "3s"},
                [],
                [],
                "Descale.",
                twin={"message": "Oil.", "every": "90d"},
            ),
            Case(
                "upkeep",
                {"message": "Clean the filter.", "counter": cycles.entity, "amount": 20},
                [cycles.shows(312)],
                [cycles.shows(325)],
                "Clean the filter.",
            ),
        ],
    ),
]
