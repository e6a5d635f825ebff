"""`after done`, on the whole bridge. Its clock starts on 11 January at 12:00."""

import pytest

from bridge.homeassistant.devices import DiscoveryDevices


def chore(options="", every="3h"):
    return f"jobs: {{kettle: {{schedule: {every} after done, message: Descale, {options}}}}}"


def told(home):
    return [f"{each['time'][8:16]} {each['kind']}" for each in home.notifications(job="kettle")]


async def test_it_reminds_until_it_is_done_and_then_counts_from_that(home):
    await home.start(chore("remind: 2h"))
    await home.advance("4h")
    assert "until it is done" in (await home.ask("job/ack", id="kettle"))["warnings"][0]
    await home.restart()
    await home.advance("4h")
    assert (home.state("kettle")["reminding"], home.state("kettle")["next_run"]) == (True, None)
    await home.publish("heartbeat2mqtt/job/kettle/set", "done")
    await home.until(lambda: home.state("kettle")["last_done"])
    await home.restart()
    assert home.state("kettle")["next_run"][8:16] == "11T23:00"
    await home.advance("3h")
    assert told(home) == ["11T15:00 message", "11T17:00 reminder", "11T19:00 reminder", "11T23:00 message"]
    assert [each["status"] for each in home.results()] == ["ok", "ok"]


async def test_doing_it_early_puts_it_off_and_trying_it_does_not_nag(home):
    await home.start(chore("remind: 10m"))
    await home.ask("job/run", id="kettle")
    await home.advance("2h")
    await home.ask("job/done", id="kettle")
    await home.advance("3h")
    assert told(home) == ["11T12:00 message", "11T17:00 message"]
    assert [[button["id"] for button in each["buttons"]] for each in home.notifications()] == [[], ["done"]]


async def test_one_that_fell_due_during_a_long_stop_is_told_once_and_then_daily(home):
    await home.start(chore(every="90d"))
    await home.restart(down_for="100d 2h")
    await home.advance("1d")
    assert [each["kind"] for each in home.notifications(job="kettle")] == ["message", "reminder"]
    assert [(each["status"], each["late"]) for each in home.results()] == [("ok", True)]


@pytest.mark.parametrize(
    ("before", "expected"), [("0", ["11T17:00 message"]), ("3h", ["11T15:00 message", "11T20:00 reminder"])]
)
async def test_a_pause_only_puts_it_off(home, before, expected):
    await home.start(chore("remind: 1h"))
    await home.advance(before)
    await home.ask("job/pause", id="kettle", until="5h")
    await home.advance("5h 1m")
    assert told(home) == expected


async def test_an_edit_counts_from_when_it_was_done(home):
    await home.start(chore("remind: 1h", every="90d"))
    await home.advance("2h")
    await home.reload(chore("remind: 1h", every="1h"))
    await home.advance("1m")
    await home.reload(chore("remind: 1h", every="5h"))
    await home.advance("3h")
    assert told(home) == ["11T14:00 message", "11T17:00 message"]


@pytest.mark.parametrize(("before", "expected"), [("1h", ["11T15:00"]), ("3h", ["11T15:00", "11T18:00"])])
async def test_one_that_is_moved_to_another_file_keeps_its_count(home, before, expected):
    await home.start(chore())
    await home.advance(before)
    await home.reload("jobs: {}")
    await home.advance("30m")
    await home.reload(chore())
    await home.advance("3h")
    assert told(home) == [f"{time} message" for time in expected]


async def test_anchor_says_when_it_was_last_done(home):
    await home.start(chore("anchor: 2026-10-13 14:00", every="90d"))
    assert (await home.ask("job/preview", id="kettle"))["slots"] == ["2027-01-11T13:00:00+01:00"]


async def test_a_run_that_fails_is_tried_again_and_one_that_worked_is_not(home):
    await home.start("jobs: {kettle: {schedule: 1h after done, script: flush.sh, failure_after: 9, remind: 2h}}")
    await home.advance("1h")
    home.write("scripts/flush.sh", "true")
    await home.advance("3h")
    assert [each["status"] for each in home.results()] == ["error", "ok"]
    assert [each["message"] for each in home.notifications()] == ["kettle is due."]


async def test_upkeep_by_use_counts_across_restarts_and_resets_and_starts_again_when_done(home):
    await home.start("allow: {read: [z/#]}")
    inputs = {"message": "Clean the filter.", "counter": "z/cycles", "amount": 20}
    suggestion = await home.ask("recipe/use", id="upkeep", inputs=inputs)
    await home.ask("suggestion/accept", id=suggestion["id"])

    async def count(*values):
        for value in values:
            await home.publish("z/cycles", value)
            await home.advance("1h")
        return [each["message"] for each in home.notifications(job=suggestion["id"])]

    await count(300, 312)
    await home.restart()
    assert await count(0, 313, 2, 6) == []
    assert await count(7) == ["Clean the filter."]
    await home.ask("job/done", id=suggestion["id"])
    assert len(await count(9, 28)) == 1
    assert len(await count(29)) == 2


def test_home_assistant_has_a_done_button_only_for_a_job_that_reminds():
    devices = DiscoveryDevices("heartbeat2mqtt", "homeassistant")
    assert "done" not in devices.job("a", "A")["components"]
    assert devices.job("a", "A", reminds=True)["components"]["done"]["command_topic"] == "heartbeat2mqtt/job/a/set"
