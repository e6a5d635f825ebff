import pytest

from bridge.operations.table import RequestError
from heartbeat.suggestions.suggestion import Draft
from tests.support.zigbee import BATTERY, LEAK, TEMPERATURE, address, binary, device, numeric

DEVICES = "devices: {zigbee2mqtt: z}\n"
CONTACT = binary("contact", on=False, off=True)
SINK = device(1, "Sink", LEAK, BATTERY)
FREEZER = device(2, "Freezer", TEMPERATURE)
TEA = {"name": "Tea", "watch": {"t": "kettle/temp"}, "when": "t > 95"}


async def pair(home, *entries):
    await home.publish("z/bridge/devices", list(entries), retain=True)
    await home.until(lambda: sum(not each.left for each in home.features.devices.inventory) == len(entries))
    await home.until(lambda: not home.features.devices._gateways["z"]._list_reader)
    await home.settle()


async def start(home, *entries, config=""):
    await home.start(DEVICES + config)
    await pair(home, *entries)


async def listed(home, replay=False):
    return {each["id"]: each for each in (await home.ask("suggestion/list", replay=replay))["suggestions"]}


def told(home, check):
    return [each["message"] for each in home.notifications(check=check)]


async def test_an_accepted_leak_check_is_in_service_at_once_and_takes_a_sensor_that_is_paired_later(home):
    await start(home, SINK, FREEZER)
    suggestions = await listed(home, replay=True)
    assert list(suggestions) == ["leak", "batteries", "offline", "freezer"]
    assert (suggestions["leak"]["origin"], suggestions["leak"]["backtest"]) == ("devices", "no history yet")
    assert suggestions["freezer"]["summary"].startswith("Tells you when the temperature of Freezer is above -12 °C")
    await home.ask("suggestion/accept", id="leak")
    assert "as: For each leak sensor, tells you" in (home.folder / "checks.d/leak.yaml").read_text().splitlines()[0]
    await pair(home, SINK, FREEZER, device(3, "Boiler", LEAK))
    await home.publish("z/Sink", {"water_leak": True})
    await home.publish("z/Boiler", {"water_leak": True})
    assert told(home, "leak") == ["Water at Sink!", "Water at Boiler!"]
    assert "leak" not in await listed(home)
    assert "in service" in await home.refusal("suggestion/accept", id="leak")


async def test_an_explanation_names_each_device_and_takes_its_name_for_a_key(home):
    await start(home, SINK, device(3, "Boiler", LEAK))
    await home.ask("suggestion/accept", id="leak")
    await home.publish("z/Sink", {"water_leak": True})
    explained = await home.ask("check/explain", id="leak", key="Sink")
    assert [(each["key"], each["device"]) for each in explained["keys"]] == [(address(1), "Sink")]
    assert [each["device"] for each in (await home.ask("value/list", id="leak"))["values"]] == ["Sink", "Boiler"]


async def test_a_dismissal_outlasts_a_restart_and_a_renaming(home):
    await start(home, SINK, FREEZER)
    for suggestion_id in ("freezer", "offline", "offline"):
        await home.ask("suggestion/dismiss", id=suggestion_id)
    await home.restart()
    await pair(home, SINK, FREEZER | {"friendly_name": "Big freezer"})
    assert list(await listed(home)) == ["leak", "batteries"]
    assert "dismissed" in await home.refusal("suggestion/accept", id="offline")
    assert "did you mean 'leak'" in await home.refusal("suggestion/dismiss", id="leek")


async def test_another_origin_stores_a_suggestion_and_hears_of_its_acceptance(home):
    await home.start("allow: {read: ['kettle/#']}")
    home.features.suggestions.add(Draft("tea", "words", TEA, "Tell me when\nit boils"))
    await home.restart()
    suggestions = home.features.suggestions
    assert suggestions.free_id("Tea") == "tea-2"
    assert (await listed(home))["tea"]["summary"] == "Tells you when kettle/temp is above 95."
    await home.ask("suggestion/accept", id="tea")
    assert home.features.checks.registry.checks["tea"].when.source == TEA["when"]
    assert (await listed(home), suggestions.stored()) == ({}, [])
    with pytest.raises(RequestError, match="'tea' already does that"):
        suggestions.add(Draft("again", "words", TEA))


async def test_accepting_and_dismissing_need_the_edit_level(home):
    await start(home, SINK)
    levels = []
    for name in ("accept", "dismiss"):
        await home.core.operations.respond(f"suggestion/{name}", {"id": "none"}, levels.append)
    assert levels == ["edit", "edit"]


@pytest.mark.parametrize(
    ("task", "expected"),
    [
        ("name: wet, watch: {s: {topic: 'z/#', field: water_leak}}, for_each: s, when: value", []),
        ("name: wet, watch: {s: {type: leak}}, for_each: s, when: value", []),
        ("name: wet, watch: {s: {type: leak}, away: a/b}, for_each: s, when: value and away", ["leak"]),
        ("name: wet, watch: {s: {type: leak}}, for_each: s, when: value is undefined", ["leak"]),
        ("name: wet, watch: {s: {type: leak}}, for_each: s, when: age(value) > 9000", ["leak"]),
        ("name: wet, watch: {s: {type: leak}}, for_each: s, when: value, active_hours: 08:00-09:00", ["leak"]),
        ("name: wet, watch: {s: 'z/+'}, for_each: s, when: value.linkquality < 9", ["leak"]),
        ("name: leak, watch: {s: {topic: z/Sink, field: water_leak}}, when: s", ["leak-all"]),
        ("name: leak, watch: {s: {type: leak, exclude: Boiler}}, for_each: s, when: value", []),
    ],
)
async def test_what_a_check_covers_is_not_suggested(home, task, expected):
    await start(home, SINK, device(3, "Boiler", LEAK), config=f"heartbeat: {{tasks: [{{{task}}}]}}")
    assert [id_ for id_ in await listed(home) if "leak" in id_] == expected


@pytest.mark.parametrize(
    "name", ["Door {{ 7 * 7 }} {% x %} {# y", "a: 'b' \"c\" \\ %", "门 \u2028 enabled: false", "!secret x"]
)
async def test_a_name_stays_text_in_the_file_and_in_the_message(home, name):
    name = name.replace("#", "")  # no topic can have one
    await start(home, device(1, name, CONTACT))
    [suggestion_id] = (await listed(home)).keys() - {"offline", "open-at-night"}
    await home.ask("suggestion/accept", id=suggestion_id)
    await home.publish(f"z/{name}", {"contact": False})
    await home.advance("15m")
    assert told(home, suggestion_id) == [f"{' '.join(name.split())} has been left open."]


async def test_a_freezer_is_judged_in_the_unit_of_the_home_and_through_a_renaming(home):
    await start(home, FREEZER, config="temperature_unit: F")
    assert (await home.ask("suggestion/accept", id="freezer"))["definition"]["when"] == "temperature > 10"
    await pair(home, FREEZER | {"friendly_name": "Old freezer"})
    assert list(await listed(home)) == ["offline"]
    await home.publish("z/Old freezer", {"temperature": -10})
    await home.advance("30m")
    assert told(home, "freezer") == ["Freezer is too warm: 14.0 °F."]


async def test_a_safety_sensor_that_was_never_heard_or_is_dead_is_told_of(home):
    await start(home, SINK, device(3, "Boiler", LEAK))
    await home.ask("suggestion/accept", id="leak")
    await home.publish("z/Sink", {"water_leak": False})
    await home.advance("61m")
    await home.publish("z/Sink/availability", {"state": "offline"})
    await home.advance("61m")
    [never_heard], [dead] = home.problem_notices("unheard"), told(home, "leak")
    assert "no report of the state of Boiler" in never_heard["message"]
    assert "Sink is offline" in dead


async def test_each_danger_is_told_at_once_and_alone_even_while_all_else_is_muted(home):
    alarms = {"leak": "water_leak", "smoke": "smoke", "gas": "gas", "carbon-monoxide": "carbon_monoxide"}
    sensors = [device(number, f"Alarm {number}", *map(binary, alarms.values())) for number in (1, 2)]
    await start(home, *sensors, config="notify: {quiet_hours: 00:00-23:59}")
    for suggestion_id in alarms:
        await home.ask("suggestion/accept", id=suggestion_id)
    await home.ask("heartbeat/mute", **{"for": "1d"})
    for count, sensor in enumerate(sensors, start=1):
        await home.publish(f"z/{sensor['friendly_name']}", dict.fromkeys(alarms.values(), True))
        assert [len(told(home, check)) for check in alarms] == [count] * 4


async def test_the_check_of_a_removed_device_says_so(home):
    await start(home, SINK, FREEZER)
    await home.ask("suggestion/accept", id="freezer")
    await home.publish("z/Freezer", {"temperature": -18})
    await pair(home, SINK)
    await home.ask("device/forget", id="Freezer")
    await home.advance("61m")
    [message] = told(home, "freezer")
    assert message.startswith("Freezer too warm cannot be checked: there is no device")


async def test_a_dead_gateway_is_one_message(home):
    sensors = [device(number, f"Sensor {number}", LEAK, BATTERY) for number in range(1, 9)]
    await start(home, *sensors)
    for sensor in sensors:
        await home.publish(f"z/{sensor['friendly_name']}", {"water_leak": False, "battery": 90})
    for suggestion_id in await listed(home):
        await home.ask("suggestion/accept", id=suggestion_id)
    await home.publish("z/bridge/state", {"state": "offline"})
    await home.advance("3h")
    assert (len(home.problem_notices()), home.notifications()) == (1, [])


async def test_one_suggestion_covers_all_doors_and_a_later_door_gets_another(home):
    doors = [device(number, f"Door {number}", CONTACT) for number in range(1, 31)]
    await start(home, *doors, device(40, "Attic window", CONTACT))
    assert list(await listed(home)) == ["offline", "open", "attic-window-open", "open-at-night"]
    await home.ask("suggestion/accept", id="open")
    for name in ("Door 7", "Attic window"):
        await home.publish(f"z/{name}", {"contact": False})
    await home.advance("15m")
    assert told(home, "open") == ["Door 7 has been left open."]
    await pair(home, *doors, device(40, "Attic window", CONTACT), device(41, "Gate", CONTACT))
    assert [id_ for id_ in await listed(home) if id_.endswith("open")] == ["gate-open", "attic-window-open"]


async def test_two_freezers_are_one_suggestion_which_then_covers_them(home):
    await start(home, FREEZER, device(3, "Chest freezer", TEMPERATURE), device(4, "Hall", TEMPERATURE))
    accepted = await home.ask("suggestion/accept", id="freezer")
    assert accepted["summary"].startswith("For each of Chest freezer and Freezer, tells you when its temperature")
    assert list(await listed(home)) == ["offline"]
    for name, degrees in {"Freezer": -18, "Chest freezer": -5, "Hall": 20}.items():
        await home.publish(f"z/{name}", {"temperature": degrees})
    await home.advance("30m")
    assert told(home, "freezer") == ["Chest freezer is too warm: -5 °C."]


async def test_no_more_than_25_are_listed_and_the_next_moves_up(home):
    await start(home, SINK, *(device(number, f"Washer {number}", numeric("power", "W")) for number in range(2, 32)))
    data = await home.ask("suggestion/list", replay=False)
    assert [each["id"] for each in data["suggestions"][:3]] == ["leak", "batteries", "offline"]
    assert (len(data["suggestions"]), data["left_out"]) == (25, 8)
    await home.ask("suggestion/accept", id="washer-2-finished")
    assert (await home.ask("suggestion/list", replay=False))["left_out"] == 7


async def test_a_suggestion_that_would_have_told_moves_up_unless_it_would_have_told_too_much(home):
    await start(
        home, device(1, "Office", numeric("co2", "ppm")), device(2, "Door", CONTACT), device(3, "Window", CONTACT)
    )
    assert list(await listed(home)) == ["offline", "door-open", "window-open", "office-co2", "open-at-night"]
    await home.publish("z/Office", {"co2": 2000})
    for closed in (False, True) * 5:
        await home.publish("z/Door", {"contact": closed})
        await home.advance("20m")
    order = [id_ for id_ in await listed(home, replay=True) if id_ != "open-at-night"]
    assert order == ["offline", "office-co2", "window-open", "door-open"]


async def test_a_large_home_replays_only_the_suggestions_for_a_few_devices(home):
    await start(home, FREEZER, *(device(number, f"Sink {number}", LEAK) for number in range(3, 260)))
    await home.publish("z/Freezer", {"temperature": -5})
    await home.advance("2h")
    backtests = {id_: each["backtest"] for id_, each in (await listed(home, replay=True)).items()}
    assert backtests["leak"] == "none, since it watches so many devices"
    assert backtests["freezer"].startswith("would have told you once")


async def test_the_backtest_counts_the_past_alerts(home):
    await start(home, SINK, FREEZER, device(4, "Washer", numeric("power", "W")))
    for wet in (False, True, False, True, False):
        await home.publish("z/Sink", {"water_leak": wet})
        await home.publish("z/Freezer", {"temperature": -18})
        await home.advance("30m")
    backtests = {id_: each["backtest"] for id_, each in (await listed(home, replay=True)).items()}
    assert backtests["leak"] == "would have told you twice in the 2 hours of history that it has"
    assert backtests["freezer"] == "would have told you nothing in the 2 hours of history that it has"
    assert backtests["washer-finished"] == "no history yet"
    assert address(2) not in (await listed(home))["freezer"]["summary"]


async def test_a_washers_limits_are_fitted_to_its_record_so_that_a_soak_is_not_the_end(home):
    async def draw(*steps):
        for watts, duration in steps:
            await home.publish("z/Washer", {"power": watts})
            await home.advance(duration)

    await start(home, device(4, "Washer", numeric("power", "W")))
    assert "general limits" in (await listed(home))["washer-finished"]["reason"]
    soak = [(2000, "15m"), (8, "16m"), (300, "15m")]
    await draw(*[*soak, (8, "2h")] * 3)
    suggestion = (await listed(home, replay=True))["washer-finished"]
    assert suggestion["reason"] == "The limits are fitted to 3 of its recorded cycles."
    assert suggestion["backtest"].startswith("would have told you 3 times")
    await home.ask("suggestion/accept", id="washer-finished")
    await draw(*soak)
    assert told(home, "washer-finished") == []
    await draw((8, "25m"))
    assert told(home, "washer-finished") == ["Washer has finished."]


async def test_heat_is_an_essential_and_an_alarm_that_does_not_say_of_what_is_only_suggested(home):
    await start(home, device(1, "Kitchen", binary("heat")), device(2, "Box", binary("alarm_1"), binary("alarm_2")))
    suggestions = await listed(home)
    assert (suggestions["heat"]["essential"], suggestions["alarm"]["essential"]) == (True, False)
    assert "alarm" in (await home.ask("device/list"))["devices"][0]["uncovered"]
    for each in ("heat", "alarm"):
        await home.ask("suggestion/accept", id=each)
    await home.publish("z/Kitchen", {"heat": True})
    await home.publish("z/Box", {"alarm_1": True, "alarm_2": True})
    assert told(home, "heat") + told(home, "alarm") == ["Heat alarm at Kitchen!", "Alarm at Box!"]
