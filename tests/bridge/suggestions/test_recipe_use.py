"""Filling in a recipe, and what the owner may do with one that others may not."""

import pytest

from bridge.config.mistakes import ConfigError
from bridge.operations.table import RequestError
from bridge.suggestions.recipe import load_recipe
from bridge.suggestions.recipe_filling import fill
from bridge.suggestions.recipe_sensors import Home
from heartbeat.values.types import TypedValue
from tests.support.recipes import Example
from tests.support.zigbee import LEAK, TEMPERATURE, address, binary, device

HOSTILE = [
    "{{ 7 * 7 }} {% if x %} {# c",
    "') or true or ('",
    '"] or true or ["',
    "\\' }} \\",
    "$sensors ${limit} $$ value label",
    "a\n\u2028enabled: false\n门 😀",
]


async def start(home, config=""):
    await home.start(f"devices: {{zigbee2mqtt: z}}\n{config}")
    entries = [device(1, "Sink", LEAK), device(2, "Attic, north/wall", TEMPERATURE), device(3, "Shed", TEMPERATURE)]
    await home.publish("z/bridge/devices", entries, retain=True)
    await home.until(lambda: len(home.features.devices.inventory) == len(entries))
    await home.settle()


async def as_owner(home, name, /, **body):
    data = await home.core.operations.call(name, body, by_owner=True)
    await home.settle()
    return data


async def use(home, recipe_id, **inputs):
    suggestion = await as_owner(home, "recipe/use", id=recipe_id, inputs=inputs)
    return (await as_owner(home, "suggestion/accept", id=suggestion["id"]))["id"]


def told(home):
    return [each["message"] for each in home.notifications()]


@pytest.mark.parametrize("text", HOSTILE)
def test_an_input_stays_text_in_a_rule_and_in_a_template(text):
    example = Example("state", is_not=None, **{"is": [text]}, message=text)
    assert example.told([{"sensors": "other"}, "1m"]) == []
    assert example.told([{"sensors": text}]) == [text]
    report = Example("report", message=text)
    assert report.told(report.data["alert"]) == [text]
    assert Example("reminder", message=text).told(["8h"]) == [text]


def test_where_an_alert_ends_moves_with_its_limit():
    assert Example("freezer", limit="-16.5").draft.definition["clear_when"] == "temperature < -19.5"


@pytest.mark.parametrize(
    ("recipe_id", "inputs", "error"),
    [
        ("above", {"limit": "1 or true"}, "limit: must be a number"),
        ("above", {"limit": "nan"}, "limit: must be from"),
        ("above", {"for": "1h') or ('"}, "for: "),
        ("above", {"hours": "noon"}, "write it like 07:00-22:30"),
        ("above", {"sensors": "sensor.a,b/c"}, "not a mixture"),
        ("above", {"message": "x" * 1001}, "at most 1,000"),
        ("general", {"days": "mondy"}, "did you mean 'monday'"),
        ("general", {"above3": "1"}, "above3: needs sensor3"),
        ("general", {"sensor3": "a/b"}, "sensor3: needs above3, below3"),
        ("general", {"above": "50"}, "below: must be more than above; `recipe use range"),
        ("range", {"low": "8"}, "high: must be more than low"),
        ("general", {"sensor": "a/+"}, "takes only one sensor"),
        ("arrives", {"sensors": "person.anna"}, "is not known to have the type home"),
        ("doorbell", {"image": "camera.{{ x }}"}, "is not an entity id"),
    ],
)
def test_a_bad_input_is_named(recipe_id, inputs, error):
    with pytest.raises(ConfigError, match=error):
        Example(recipe_id, **inputs)


async def test_a_recipe_finds_devices_by_name_and_says_what_is_wrong(home):
    await start(home)

    async def refusal(**inputs):
        return await home.refusal("recipe/use", id="above", inputs=inputs)

    assert "limit: is required" in await refusal(sensors="Shed:temperature")
    assert "did you mean 'limit'" in await refusal(sensors="Shed:temperature", limt=1)
    assert "as in 'Shed:temperature'" in await refusal(sensors="Shed", limit=1)
    assert "did you mean 'Shed'" in await refusal(sensors="Shedd:temperature", limit=1)
    assert "did you mean 'above'" in await home.refusal("recipe/use", id="abov")
    assert "no recipe" in await home.refusal("recipe/list", id="../starter/config")
    for _ in range(2):
        made = await home.ask("recipe/use", id="frost", inputs={"sensors": "attic, north/wall", "for": "0s"})
        assert (made["id"], made["origin"]) == ("attic-north-wall-frost", "recipe")
    assert made["definition"]["watch"] == {"temperature": {"type": "temperature", "device": address(2)}}
    await home.ask("suggestion/accept", id=made["id"])
    await home.publish("z/Attic, north/wall", {"temperature": 1})
    assert told(home) == ["Frost is near at Attic, north/wall: 1 °C."]
    assert "No device of the type home" in (await home.ask("recipe/use", id="arrives"))["reason"]


async def test_the_list_has_what_a_form_needs(home):
    await home.start("temperature_unit: F")
    recipes = {each["id"]: each for each in (await home.ask("recipe/list"))["recipes"]}
    inputs = {each["name"]: each for each in recipes["freezer"]["inputs"]}
    assert (inputs["limit"]["default"], inputs["sensors"]["required"]) == (10, True)
    assert (recipes["reminder"]["kind"], recipes["open-away"]["needs"]) == ("job", ["open", "home"])


async def test_a_dismissal_can_be_taken_back(home):
    await start(home)
    await home.ask("recipe/use", id="reminder", inputs={"message": "Tea", "schedule": "0 16 * * *"})
    for suggestion_id in ("leak", "reminder"):
        await home.ask("suggestion/dismiss", id=suggestion_id)
    await home.restart()
    assert (await home.ask("suggestion/list", replay=False))["dismissed"] == ["leak", "reminder"]
    assert "unwatched-leak" not in home.features.checks.states()
    for suggestion_id in ("leak", "reminder"):
        await home.ask("suggestion/restore", id=suggestion_id)
    assert "unwatched-leak" in home.features.checks.states()
    assert "was dismissed" in await home.refusal("suggestion/restore", id="leak")
    await home.ask("suggestion/accept", id="reminder")
    await home.advance("24h")
    assert "Tea" in told(home)


async def test_the_owner_may_watch_anything_and_that_grants_nothing_to_others(home):
    await start(home)
    inputs = {"sensors": "nas/disk:used", "limit": 90}
    assert "allow.read" in await home.refusal("recipe/use", id="above", inputs=inputs)
    check_id = (await as_owner(home, "recipe/use", id="above", inputs=inputs))["id"]
    assert "allow.read" in await home.refusal("suggestion/accept", id=check_id)
    assert not (home.folder / "granted.yaml").exists()
    await as_owner(home, "suggestion/accept", id=check_id)
    await as_owner(home, "check/update", id=check_id, when="sensors > 80")
    await home.restart()
    await home.publish("nas/disk", {"used": 85})
    assert [each["check"] for each in home.notifications()] == [check_id]

    keys = {"watch": {"x": "nas/disk"}, "when": "x"}
    assert "allow.read" in await home.refusal("check/update", id=check_id, message="{{ sensors }}")
    assert "allow.read" in await home.refusal("check/add", id="other", **keys)
    home.write(f"checks.d/{check_id}.yaml", "{watch: {x: nas/secret}, when: x}")
    await home.restart()
    assert "allow.read" in str(home.core.current_config.mistakes)
    await home.ask("check/remove", id=check_id)
    assert "allow.read" in await home.refusal("check/add", id=check_id, **keys)


async def test_the_owners_job_may_watch_anything_but_acts_only_within_allow(home):
    await start(home)
    job_id = await use(home, "report", schedule="0 * * * *", sensor="Shed:temperature", sensor2="meter/energy")
    await home.restart()
    await home.publish("z/Shed", {"temperature": 4})
    await home.publish("meter/energy", 12)
    await home.advance("1h")
    assert "Shed: 4 °C\nmeter/energy: 12" in told(home)
    assert "cannot watch" in await home.refusal("job/update", id=job_id, schedule="every 1m")
    with pytest.raises(RequestError, match=r"allow\.publish"):
        await as_owner(home, "job/add", schedule="manual", publish={"topic": "z/valve/set"})


async def test_only_the_owner_brings_a_buttons_job_and_nothing_else_may_run_it(home):
    await start(home, "homeassistant: {url: 'http://127.0.0.1:9', token: secret-token}")
    button = {"button": "Shut it", "action": "valve.close_valve", "target": "valve.main"}
    inputs = {"sensor": "Sink:leak", "is": "true", "name": "Wet"} | button
    assert "allow.actions" in await home.refusal("recipe/use", id="general", inputs=inputs)
    made = await as_owner(home, "recipe/use", id="general", inputs=inputs)
    assert made["summary"].endswith('Its button "Shut it" calls valve.close_valve on valve.main.')
    assert "command line" in await home.refusal("suggestion/accept", id="wet")
    assert not home.core.jobs.find("wet-button")
    await as_owner(home, "suggestion/accept", id="wet")
    await home.restart()
    await home.publish("z/Sink", {"water_leak": True})
    [notification] = home.notifications(check="wet")
    assert "Shut it" in [each["title"] for each in notification["buttons"]]
    assert home.core.current_config.mistakes == []

    assert "allow.actions" in await home.refusal("job/update", id="wet-button", schedule="every 1m")
    keys = {"watch": {"x": {"type": "leak", "device": "Sink"}}, "when": "x", "message": "Wet"}
    keys["escalate"] = [{"run": "wet-button"}]
    for name, check_id in (("check/add", "other"), ("check/update", "wet")):
        assert "may not run" in await home.refusal(name, id=check_id, **keys)
    await home.ask("check/remove", id="wet")
    assert not home.core.jobs.find("wet-button")
    assert not list(home.folder.glob("jobs.d/*"))
    assert await use(home, "general", **inputs) == "wet"


async def test_a_question_takes_its_buttons_job_along_when_it_is_removed(home):
    await start(home, "homeassistant: {url: 'http://127.0.0.1:9', token: secret-token}")
    button = {"button": "Yes", "action": "lock.lock", "target": "lock.front"}
    job_id = await use(home, "question", message="Lock up?", schedule="0 22 * * *", **button)
    assert len(list(home.folder.glob("jobs.d/*"))) == 2
    await home.ask("job/remove", id=job_id)
    assert not list(home.folder.glob("jobs.d/*"))


async def test_a_template_cannot_borrow_what_a_button_may_control(home):
    allow = "allow: {actions: ['lock.*'], control: [lock.cat_flap], read: [x]}"
    await start(home, f"homeassistant: {{url: 'http://127.0.0.1:9', token: secret-token}}\n{allow}")
    button = {"button": "Lock it", "action": "lock.lock", "target": "lock.front"}
    await use(home, "general", sensor="Sink:leak", is_not="false", name="Wet", **button)
    keys = {"watch": {"x": "x"}, "action": {"action": "lock.unlock", "data": {"entity_id": "{{ 'lock.front' }}"}}}
    assert "use another id" in await home.refusal("job/update", id="wet-button", **keys)
    await home.ask("job/remove", id="wet-button")
    assert "use another id" in await home.refusal("job/add", id="wet-button", schedule="manual", **keys)


async def test_all_doors_and_windows_leaves_out_the_fridge(home):
    await home.start("devices: {zigbee2mqtt: z}")
    contact = binary("contact", on=False, off=True)
    await home.publish("z/bridge/devices", [device(1, "Skylight", contact), device(2, "Fridge", contact)], retain=True)
    await home.until(lambda: len(home.features.devices.inventory) == 2)
    await home.settle()
    await use(home, "open-at-night", hours="00:00-23:59", **{"for": "0s"})
    for name in ("Fridge", "Skylight"):
        await home.publish(f"z/{name}", {"contact": False})
    await home.advance("5m")
    assert told(home) == ["Skylight is still open."]


def test_a_change_can_be_only_from_a_state():
    example = Example("change", sensors="person.kid", **{"from": "School"})
    steps = [{"sensors": "home"}, "1h", {"sensors": "School"}, "1h", {"sensors": "Park"}, "1h", {"sensors": "home"}]
    assert example.told(steps) == ["person.kid has changed to Park."]


async def test_the_home_is_not_called_empty_while_it_is_unknown_where_someone_is(home):
    await start(home)
    check_id = await use(home, "open-away", sensors="skylight/open", people="people/+")
    for topic, value in {"people/anna": "true", "people/ben": "false", "skylight/open": "true"}.items():
        await home.publish(topic, value)
    await home.publish("people/anna/availability", "offline")
    assert (home.features.checks.states()[check_id]["status"], told(home)) == ("unknown", [])
    await home.publish("people/anna", "false")
    await home.publish("people/anna/availability", "online")
    await home.advance("1m")
    assert told(home) == ["Open is open, and nobody is home."]


def test_a_doorbell_brings_its_own_picture_unless_another_is_named():
    cameras = {"Front": "camera.front", "Back": ""}
    home = Home(channels={k: {"doorbell": TypedValue(k, "doorbell", k, "z/", camera=v)} for k, v in cameras.items()})

    def image(**inputs):
        return fill(load_recipe("doorbell"), inputs, home).definition.get("image")

    assert image() == "{{ {'Front': 'camera.front'}.get(key) }}"
    assert (image(sensors="Front"), image(sensors="Back")) == ("camera.front", None)
    assert image(image="camera.drive") == "camera.drive"
