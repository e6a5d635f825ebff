"""The `digest` action, on the whole bridge."""

import pytest

from tests.support.zigbee import LEAK, device

CONFIG = """
jobs: {morning: {schedule: manual, digest: 24h}}
heartbeat:
  tasks:
  - {name: Leak, watch: {wet: z/leak}, when: wet == 1, message: NO_REPLY}
  - {name: Freezer, watch: {temp: z/freezer}, when: temp > -12, message: "It is {{ temp }}."}
"""


async def digest(home):
    before = len(home.notifications(job="morning"))
    await home.ask("job/run", id="morning")
    assert home.results("morning")[-1]["status"] == "ok"
    return [each["message"] for each in home.notifications(job="morning")[before:]]


async def test_it_is_silent_only_while_all_is_known_and_nothing_happened(home):
    await home.start(CONFIG)
    await home.publish("z/leak", 0)
    [blind] = await digest(home)
    assert blind.startswith("Unknown:\n- Freezer: ")
    for value in (-18, -4, -18, -3, -18):
        await home.publish("z/freezer", value)
    assert await digest(home) == [
        "In the last 1d:\n- Freezer: opened 2 times, resolved 2 times. Mon 11 Jan 12:00: It is -3."
    ]
    await home.advance("25h")
    assert await digest(home) == []


async def test_it_says_what_is_open_and_muted_and_the_problems_of_the_bridge(home):
    await home.start(CONFIG)
    await home.publish("z/freezer", -18)
    await home.ask("heartbeat/mute", until="18:30")
    await home.publish("z/leak", 1)
    home.core.problems.report("test", "The disk is full.")
    [text] = await digest(home)
    assert text.split("\n\n") == [
        "Open alerts:\n- Leak (since Mon 11 Jan 12:00): NO_REPLY",
        "Problems of the bridge:\n- The disk is full.",
        "Muted or paused:\n- All checks but the urgent ones are muted until Mon 11 Jan 18:30",
        "In the last 1d:\n- Leak: opened. Mon 11 Jan 12:00: NO_REPLY",
    ]


async def test_a_check_without_a_message_is_named_once_here_and_at_the_end_of_a_mute(home):
    await home.start(
        "jobs: {morning: {schedule: manual, digest: 24h}}\n"
        "heartbeat: {tasks: [{name: Leak, watch: {wet: z/leak}, when: wet == 1}]}"
    )
    await home.ask("heartbeat/mute")
    await home.publish("z/leak", 1)
    await home.ask("heartbeat/unmute")
    assert home.notifications(tag="mute")[0]["message"].endswith("\n- Leak: wet is 1.")
    assert await digest(home) == [
        "Open alerts:\n- Leak (since Mon 11 Jan 12:00): wet is 1.\n\n"
        "In the last 1d:\n- Leak: opened. Mon 11 Jan 12:00: wet is 1."
    ]


async def test_answers_that_were_taken_back_are_named_in_the_language_of_the_home(home):
    await home.start(f"language: de{CONFIG}")
    await home.publish("z/leak", 1)
    await home.ask("check/ack", id="leak")
    await home.ask("check/unack", id="leak")
    await home.ask("check/snooze", id="leak", until="18:30")
    await home.ask("check/unsnooze", id="leak")
    [text] = await digest(home)
    assert "bestätigt, Bestätigung zurückgenommen, zurückgestellt, Zurückstellung beendet" in text


@pytest.mark.parametrize(
    ("message", "line"), [("Water at {{ label }}!", "): Water at Sink!"), ("Wet!", ", Sink): Wet!")]
)
async def test_a_device_is_called_by_its_name_and_not_by_its_id(home, message, line):
    check = f"name: Leak, watch: {{wet: {{type: leak}}}}, for_each: wet, when: value, message: '{message}'"
    await home.start(
        "devices: {zigbee2mqtt: z}\njobs: {morning: {schedule: manual, digest: 24h}}\n"
        f"heartbeat: {{tasks: [{{{check}}}]}}"
    )
    await home.publish("z/bridge/devices", [device(1, "Sink", LEAK)], retain=True)
    await home.until(lambda: len(home.features.devices.inventory) == 1)
    await home.publish("z/Sink", {"water_leak": True})
    [text] = await digest(home)
    assert text.splitlines()[1] == f"- Leak (since Mon 11 Jan 12:00{line}"
