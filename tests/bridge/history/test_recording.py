"""The history in the whole bridge."""

import sqlite3
from contextlib import closing
from datetime import timedelta

from bridge.history.archive import Archive
from heartbeat.values.past import SourceField
from heartbeat.values.reading import Source
from tests.support.zigbee import TEMPERATURE, device


def config(when="t > 100", more="", **keys):
    extra = "".join(f", {key}: {value}" for key, value in keys.items())
    task = f'{{name: Room, watch: {{t: {{topic: home/room, field: t{extra}}}}}, when: "{when}"}}'
    return f"{more}\nheartbeat: {{tasks: [{task}]}}"


async def play(home, *steps):
    for value, length in steps:
        await home.publish("home/room", {"t": value})
        await home.advance(length)


async def loaded(home):
    await home.until(home.features.history.preloading.done.is_set)
    await home.settle()
    return home.features.checks.intake.values


async def recorded(home):
    now = (await home.features.history.recorder.flush()).timestamp()
    with closing(Archive(home.core.config.data_dir, lambda _: True)) as archive:
        points = archive.points(SourceField(Source("topic", "home/room"), "t"), 0, now)
        return [(round(now - each.time), each.gap or each.value) for each in points if each.gap or each.heard]


async def test_a_new_rule_has_the_past_of_its_field_at_once(home):
    await home.start(config())
    await play(home, (10, "30m"), (30, "31m"))
    await home.reload(config("avg(t, '1h') > 20"))
    await loaded(home)
    assert [each["kind"] for each in home.notifications()] == ["alert"]


async def test_a_restart_gives_the_same_series_with_a_gap_for_the_stop(home):
    await home.start(config("avg(t, '2d') > 100", stale_after="2h"))
    await play(home, (1, "1h"), (1, "3h"), ("2.50", "1h"), (None, "1h"), (3, "1h"), (4, "10m"))
    await home.publish("home/room/availability", "offline")
    await home.advance("10m")
    await play(home, (5, "10m"))
    [(_, _, before)] = (await loaded(home)).pasts
    expected, stop = list(before), home.clock.now().timestamp()
    assert [value for _, value in expected] == [1, None, 2.5, None, 3, 4, None, 5]
    await home.restart("10m")
    await play(home, (5, "0"))
    [(_, _, after)] = (await loaded(home)).pasts
    assert list(after) == [*expected, (stop, None), (stop + 600, 5)]


async def test_what_overdue_has_learnt_outlasts_restarts(home):
    await home.start(config("overdue(t)").replace("{tasks", "{every: 1d, tasks"))
    await play(home, *[(1, "2h")] * 12 * 8)
    for _ in range(2):
        await home.restart("1d")
        await play(home, (1, "2h"))
    await home.advance("3h")
    assert home.notifications() == []
    await home.advance("2h")
    assert [each["kind"] for each in home.notifications()] == ["alert"]


async def test_a_jobs_rule_has_history(home):
    job = "{schedule: every 1h, watch: {t: {topic: home/room, field: t}}, message: \"{{ highest(t, '1h') }}\"}"
    await home.start(f"jobs: {{peak: {job}}}")
    await play(home, (1, "20m"), (7, "20m"), (2, "21m"))
    assert [each["message"] for each in home.notifications()] == ["7"]


async def test_an_idle_bridge_writes_nothing_and_its_values_hold(home):
    await home.start(config())
    await play(home, (1, "10m"))
    await recorded(home)
    with closing(sqlite3.connect(home.folder / "data/history.db")) as database:
        before = list(database.iterdump())
        await home.advance("1d")
        await home.features.history.recorder._submit(int)
        assert list(database.iterdump()) == before
    assert (await recorded(home))[-1] == (87000, 1)


async def test_an_outage_is_recorded_for_every_field_though_that_takes_several_turns(home, monkeypatch):
    monkeypatch.setattr("bridge.history.recorder._FIELDS_PER_TURN", 2)
    await home.start("heartbeat: {tasks: [{name: All, watch: {t: home/+}, for_each: t, when: value > 100}]}")
    fields = [SourceField(Source("topic", f"home/{name}"), None) for name in "abcde"]
    for field in fields:
        await home.publish(field.source.name, 1)
    await home.advance("1m")
    intake = home.features.checks.intake
    intake.set_sight(dict.fromkeys(intake.values.watches, "it is away"))
    await home.advance("1m")
    now = (await home.features.history.recorder.flush()).timestamp()
    with closing(Archive(home.core.config.data_dir, lambda _: True)) as archive:
        assert [list(archive.points(field, 0, now))[-1].gap for field in fields] == ["blind"] * 5


async def test_a_step_of_the_clock_is_a_gap(home):
    await home.start(config())
    await play(home, (1, "10m"))
    home.clock.jump(timedelta(hours=1))
    await play(home, (2, "1m"))
    assert (await recorded(home))[-4:] == [(4260, 1), (3660, "blind"), (60, 1), (60, 2)]


async def test_a_clock_that_is_set_soon_after_the_start_leaves_no_wrong_time(home):
    await home.start(config())
    await play(home, (1, "1m"))
    home.clock.jump(timedelta(days=300))
    await play(home, (2, "1m"))
    assert max(age for age, _ in await recorded(home)) == 120


async def test_a_damaged_history_is_set_aside_and_stops_no_check(home):
    home.write("data/history.db", b"not a database" * 100)
    await home.start(config("highest(t, '1h') > 100"))
    assert "set aside" in home.core.problems.get("history").message
    assert [each.read_bytes()[:5] for each in home.folder.glob("data/history.db.corrupt-*Z")] == [b"not a"]
    await play(home, (101, "6m"))
    assert [each["kind"] for each in home.notifications()] == ["alert"]
    await home.until(lambda: not home.core.problems.get("history"))
    assert (await recorded(home))[-1] == (360, 101)


async def test_a_history_that_cannot_be_written_is_a_problem_and_then_a_gap(home):
    (home.folder / "data/history.db").mkdir(parents=True)
    await home.start(config())
    await play(home, (101, "5m"))
    await home.until(lambda: home.core.problems.get("history"))
    assert [each["kind"] for each in home.notifications()] == ["alert"]
    (home.folder / "data/history.db").rmdir()
    await home.advance("5m")
    await home.until(lambda: not home.core.problems.get("history"))
    assert await recorded(home) == [(300, 101)]


async def test_with_history_off_nothing_is_written_and_a_function_is_unknown(home):
    await home.start(config("avg(t, '1m') > 0", "history: false"))
    await play(home, (1, "10m"))
    assert "`history` is on" in (await home.ask("check/list"))["checks"][0]["message"]
    await home.stop()
    assert list(home.folder.glob("data/history*")) == []


async def test_a_backtest_agrees_with_what_happened_and_is_warmed_up(home):
    await home.start(config("avg(t, '1h') > 20", stale_after="2h"))
    await play(home, (10, "90m"), (30, "1h"), (10, "1h"))
    await home.restart("1h")
    await play(home, (40, "90m"), (40, "4h"), (0, "90m"))
    events = (await home.ask("alert/history"))["events"][::-1]
    assert [each["event"] for each in events] == ["opened", "resolved"] * 2
    [check] = (await home.ask("check/backtest", since="10h"))["checks"]
    replayed = [alert[edge] for alert in check["alerts"] for edge in ("opened", "resolved")]
    assert [time[:16] for time in replayed] == [each["time"][:16] for each in events]
    assert 0.4 < check["known"] < 0.6


async def test_the_time_before_the_history_is_unknown_and_tells_nothing(home):
    task = "{name: Low, watch: {b: {topic: z/+, field: b}}, for_each: b, when: value < 10}"
    await home.start(f"heartbeat: {{tasks: [{task}]}}")
    for topic, level in [("z/a", 50), ("z/b", 5), ("z/b", 50)]:
        await home.publish(topic, {"b": level})
        await home.advance("8h")
    data = await home.ask("check/backtest", since="4d")
    [check] = data["checks"]
    assert (check["known"], [each["kind"] for each in check["told"]]) == (0.25, ["alert", "resolved"])
    assert data["warnings"] == ["The history begins at 2027-01-11 12:00:00+01:00."]


async def test_values_by_type_are_recorded_and_replayed(home):
    task = "{name: Warm, watch: {all: {type: temperature}}, for_each: all, when: \"avg(value, '1h') > 20\"}"
    await home.start(f"devices: {{zigbee2mqtt: z}}\nheartbeat: {{tasks: [{task}]}}")
    await home.publish("z/bridge/devices", [device(1, "Attic", TEMPERATURE)], retain=True)
    await home.until(lambda: home.features.checks.intake.values.channels)
    for value in (10, 10, 30):
        await home.publish("z/Attic", {"temperature": value})
        await home.advance("20m")
    await home.restart()
    await home.advance("15m")
    [told] = home.notifications()
    [check] = (await home.ask("check/backtest", since="1d"))["checks"]
    assert [(each["kind"], each["key"]) for each in check["told"]] == [("alert", told["key"])]
    assert (await home.ask("check/explain", id="warm", at="1m"))["status"] == "alert"
    assert [each["value"] for each in (await home.ask("value/list"))["values"]] == [30]
