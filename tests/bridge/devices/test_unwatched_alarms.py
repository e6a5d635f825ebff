"""An alarm of a safety type is told though no check covers it, unless the owner has said no."""

import pytest

from tests.support import zigbee_models as models

LEAKS_ONLY = {"Sink": models.LEAK_SENSOR}
ALERT = "alert check.unwatched-smoke"


async def test_the_first_smoke_alarm_is_told_of_from_the_moment_that_it_is_paired(home, house):
    await house.start(LEAKS_ONLY, accepted=["leak"])
    house.gateway.pair(models.SMOKE_ALARM.entry(2, "Hall"))
    house.gateway.rename(f"0x{2:016x}", "Hall")
    for smoke in (True, False):
        house.gateway.report("Hall", smoke=smoke)
    await house.settle()
    assert (house.told, house.last["message"], house.last["priority"]) == ([ALERT], "Smoke at Hall!", "urgent")
    assert "smoke" in (await house.listed("uncovered"))["Hall"]
    assert "accept or dismiss" in await home.refusal("check/remove", id="unwatched-smoke")
    for request in ("check/get", "check/describe", "check/explain", "check/backtest"):
        assert "internal" not in str(await home.respond(request, id="unwatched-smoke"))

    await home.ask("check/ack", id="unwatched-smoke")
    await home.restart()
    await house.wait("3m")
    assert house.told == [ALERT, "resolved check.unwatched-smoke"]
    await home.ask("suggestion/accept", id="smoke")
    await house.report("Hall", smoke=True)
    assert (house.told[2:], "unwatched-smoke" in home.features.checks.states()) == (["alert check.smoke"], False)


@pytest.mark.parametrize("refusal", ["dismissed", "declined", "switched off", "excluded"])
async def test_the_owners_no_is_heeded(home, house, refusal):
    await house.start(accepted=["leak"])
    if refusal in ("dismissed", "declined"):
        await home.ask("suggestion/dismiss", id="smoke", keep_listed=refusal == "declined")
    else:
        keys = "}}, enabled: false" if refusal == "switched off" else ", exclude: hall}}"
        home.write("checks.d/smoke.yaml", f"{{watch: {{all: {{type: smoke{keys}, for_each: all, when: value}}")
    await home.restart()
    await house.report("Hall", smoke=True)
    listed = [each["id"] for each in (await home.ask("suggestion/list", replay=False))["suggestions"]]
    assert (house.told, "smoke" in listed) == ([], refusal == "declined")


@pytest.mark.parametrize(
    ("check", "told"),
    [
        ("watch: {x: {topic: zigbee2mqtt/Hall, field: smoke}}, when: x", ["alert check.own", ALERT]),
        ("watch: {x: {type: smoke, device: Hall}}, when: x", ["alert check.own", ALERT]),
        ("watch: {x: 'zigbee2mqtt/#'}, for_each: x, when: age(value) > 9999", [ALERT, ALERT]),
        ("watch: {x: zigbee2mqtt/Hall}, when: x.smoke", ["alert check.own", ALERT]),
        ("watch: {x: zigbee2mqtt/Hall}, when: \"x['smoke']\"", ["alert check.own", ALERT]),
        ("watch: {x: zigbee2mqtt/Hall}, when: x.battery < 20", [ALERT, ALERT]),
        ("watch: {x: zigbee2mqtt/+}, for_each: x, when: value.linkquality < 0", [ALERT, ALERT]),
        ("watch: {x: {type: smoke}}, for_each: x, when: value is undefined or age(value) > 9999", [ALERT, ALERT]),
    ],
)
async def test_it_takes_only_the_devices_that_no_rule_reads(home, house, check, told):
    await house.start({"Hall": models.SMOKE_ALARM, "Attic": models.SMOKE_ALARM}, accepted=[])
    await home.reload(f"devices: {{zigbee2mqtt: zigbee2mqtt}}\nheartbeat: {{tasks: [{{name: own, {check}}}]}}")
    await house.settle()
    for name in ("Hall", "Attic"):
        await house.report(name, smoke=True)
    assert house.told == told


EACH = "watch: {x: {type: smoke}, away: house/away}, for_each: x"


@pytest.mark.parametrize(
    ("check", "covers"),
    [
        (f"{EACH}, when: value and away", False),
        (f"{EACH}, when: value and away is undefined", False),
        (f"{EACH}, when: value and now().hour < 1", False),
        (f"{EACH}, when: not value", False),
        (f"{EACH}, when: value, active_hours: 03:00-03:01", False),
        (f"{EACH}, when: value, arm_when: away", False),
        (f"{EACH}, when: value, for: 1h", False),
        (f"{EACH}, when: value, once: true", False),
        (f"{EACH}, when: \"times(value, true, '1h') > 3\"", False),
        ("watch: {x: {type: smoke}}, when: x.values() | select | list | count > 1", False),
        ("watch: {x: {type: smoke}}, when: false not in x.values()", False),
        ("watch: {x: zigbee2mqtt/Hall}, when: x.smoke and x.battery < 20", False),
        (f"{EACH}, when: value or away", True),
        (f"{EACH}, when: value is defined and value == true, for: 5s", True),
        ("watch: {x: {type: smoke}}, when: true in x.values()", True),
        ("watch: {x: zigbee2mqtt/Hall}, when: x.smoke or x.battery < 20", True),
    ],
)
async def test_only_a_rule_that_always_tells_an_alarm_covers_it(home, house, check, covers):
    await house.start({"Hall": models.SMOKE_ALARM}, accepted=[])
    await home.reload(f"devices: {{zigbee2mqtt: zigbee2mqtt}}\nheartbeat: {{tasks: [{{name: smoke, {check}}}]}}")
    await house.settle()
    await house.report("Hall", smoke=True)
    assert (ALERT not in house.told, "smoke" not in (await house.listed("uncovered"))["Hall"]) == (covers, covers)
    if not covers:
        await home.ask("suggestion/accept", id="smoke-all")
        assert "unwatched-smoke" not in home.features.checks.states()
