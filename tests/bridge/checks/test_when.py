"""Checks that need no model, on the whole bridge."""

from datetime import timedelta

import pytest

from heartbeat.kinds.entity import ENTITY_LINK, observe_state


def config(*lines, more=""):
    body = "".join(f"      {line}\n" for line in lines)
    return f"{more}\nheartbeat:\n  tasks:\n    - name: Freezer\n{body}"


TEMP = "watch: {temp: {topic: z/freezer, stale_after: 20h}}"
WARM = (TEMP, "when: temp > -12", "message: It is {{ temp }}.")
BATTERIES = ("watch: {all: {topic: z/+, field: battery}}", "for_each: all", "when: value < 15")


def told(home):
    return [(each["kind"], each["key"]) if each["key"] else each["kind"] for each in home.notifications()]


def state(home, check="freezer"):
    return home.features.checks.state_of(check)


async def readings(home, *values, gap="1m"):
    for value in values:
        await home.publish("z/freezer", value)
        await home.advance(gap)


async def test_a_problem_is_told_once_when_it_opens_and_once_when_it_resolves(home):
    await home.start(config(*WARM, "priority: urgent", "deliver: phone:1", more="channels: {phone: {}}"))
    await readings(home, -18, -4, -3, -2, gap="1h")
    assert (state(home)["status"], home.core.status.health()["open_alerts"]) == ("alert", 1)
    await readings(home, -18, -19)

    alert, resolved = home.notifications(check="freezer", priority="urgent", channel="phone", to="1", title="Freezer")
    assert (alert["kind"], alert["message"]) == ("alert", "It is -4.")
    assert (resolved["kind"], resolved["tag"]) == ("resolved", alert["tag"])
    assert [each["run_id"] for each in home.results(trigger="watch")] == [alert["run_id"], resolved["run_id"]]
    assert home.decisions(rule="alert")[0]["reason"] == "Freezer: `temp > -12` was true (temp is -4)."
    assert (state(home)["status"], len(home.notifications())) == ("ok", 2)


async def test_for_must_hold_to_open_and_fail_to_resolve(home):
    await home.start(config(*WARM, "for: 10m"))
    await readings(home, -4, -18, -4, "unavailable", -4, gap="9m")
    assert told(home) == []
    await home.advance("1m")
    await readings(home, -18, -4, -18, gap="9m")
    assert told(home) == ["alert"]
    await home.advance("1m")
    assert told(home) == ["alert", "resolved"]


async def test_values_ages_and_timers_survive_a_restart(home):
    await home.start(config(*WARM, "for: 10m"))
    await home.publish("z/freezer", -4, retain=True)
    await home.advance("4m")
    await home.restart(down_for="5m")
    await home.advance("59s")
    assert told(home) == []
    await home.advance("1s")
    assert told(home) == ["alert"]
    await home.advance("19h50m")
    assert "stale" in state(home)["message"]


async def test_a_timer_that_ran_out_during_a_stop_waits_for_the_retained_value(home, broker):
    await home.start(config(*WARM, "for: 10m"))
    await readings(home, -4)
    await home.restart(down_for="15m")
    await readings(home, -18)
    assert told(home) == []


async def test_a_timer_survives_the_moment_in_which_home_assistant_reconnects(home):
    await home.start(config("watch: {door: binary_sensor.door}", "when: door", "for: 10m"))
    for step in range(2):
        values = home.features.checks.intake
        values.set_sight({ENTITY_LINK: "Home Assistant is not connected"})
        await home.advance("2s")
        values.take(observe_state("binary_sensor.door", "on", None, home.clock.now()))
        values.set_sight({ENTITY_LINK: None})
        await home.advance("6m")
        if step == 0:
            await home.restart()
    assert told(home) == ["alert"]


@pytest.mark.parametrize("payload", ["unavailable", "warm", '{"cut', ""])
async def test_unknown_keeps_the_alert_open_and_is_told_once_with_its_cause(home, payload):
    await home.start(config(*WARM))
    await readings(home, -4, payload)
    assert (state(home)["status"], len(state(home)["alerts"])) == ("unknown", 1)
    await home.advance("30m")
    assert told(home) == ["alert"]
    await home.advance("3h")
    await home.restart()
    await home.advance("3h")
    assert told(home) == ["alert", "failure"]
    assert state(home)["message"] in home.notifications(kind="failure")[0]["message"]
    await readings(home, -18)
    assert told(home)[2:] == ["resolved", "recovery"]


async def test_reminders_go_on_across_a_restart_under_one_tag_until_acknowledged(home):
    await home.start(config(*WARM, "remind: 1h"))
    await readings(home, -4, -2, gap="45m")
    await home.restart(down_for="10m")
    await home.advance("81m")
    assert told(home) == ["alert", "reminder", "reminder", "reminder"]
    assert len({each["tag"] for each in home.notifications()}) == 1
    assert home.notifications()[-1]["message"] == "It is -2."

    await home.publish("heartbeat2mqtt/check/freezer/set", "ack")
    await home.restart()
    await home.advance("5h")
    assert (len(told(home)), state(home)["alerts"][0]["acknowledged"]) == (4, True)


@pytest.mark.parametrize(("last", "after"), [(-4, ["reminder"]), (-18, ["resolved"])])
async def test_a_snooze_outlasts_flapping_and_a_restart(home, last, after):
    await home.start(config(*WARM))
    await readings(home, -4)
    await home.publish("heartbeat2mqtt/check/freezer/set", "snooze 4h")
    assert state(home)["alerts"][0]["snoozed_until"] == "2027-01-11T16:01:00+01:00"
    await readings(home, -18, -4, -18, gap="1h")
    await home.restart()
    await readings(home, last, gap="59m")
    assert told(home) == ["alert"]
    await home.advance("5h")
    assert told(home) == ["alert", *after]


async def test_a_paused_check_is_quiet_until_its_pause_ends(home):
    await home.start(config(*WARM))
    await home.ask("check/pause", id="freezer", **{"for": "2h"})
    await readings(home, -4, gap="1h")
    await home.restart()
    assert (told(home), state(home)["paused"]) == ([], True)
    await home.advance("1h")
    assert (told(home), state(home)["paused"]) == (["alert"], False)


async def test_pausing_the_heartbeat_and_its_hours_do_not_stop_when(home):
    await home.start(config(*WARM) + "  active_hours: 07:00-08:00\n")
    await home.ask("job/pause", id="heartbeat")
    await readings(home, -4)
    assert told(home) == ["alert"]


async def test_a_checks_own_hours_do_limit_it(home):
    await home.start(config(*WARM, "active_hours: 14:00-15:00"))
    await readings(home, -4, gap="1h59m")
    assert told(home) == []
    await home.advance("1m")
    assert told(home) == ["alert"]


async def test_time_alone_can_make_a_condition_true(home):
    await home.start(config("watch: {door: z/freezer}", "when: door and now().hour >= 22"))
    await readings(home, "ON", gap="11h")
    assert [each["time"] for each in home.notifications()] == ["2027-01-11T22:00:00+01:00"]


async def test_each_member_has_its_own_alert_and_its_own_doubt(home):
    await home.start(config(*BATTERIES))
    for name, level in [("lock", 9), ("door", 90), ("lock", None), ("door", 5), ("door", 99)]:
        await home.publish(f"z/{name}", {"battery": level})
    assert told(home) == [("alert", "z/lock"), ("alert", "z/door"), ("resolved", "z/door")]
    assert (state(home)["status"], [each["key"] for each in state(home)["unknown"]]) == ("alert", ["z/lock"])

    await home.publish("z/lock", "")
    assert (await home.ask("check/resolve", id="freezer", key="lock"))["status"] == "ok"


async def test_snoozing_an_alert_does_not_hide_another_member(home):
    await home.start(config(*BATTERIES))
    await home.publish("z/lock", {"battery": 9})
    await home.ask("check/snooze", id="freezer", until="2027-01-12 09:00")
    await home.publish("z/door", {"battery": 9})
    assert told(home) == [("alert", "z/lock"), ("alert", "z/door")]


async def test_a_member_that_reads_the_others_is_looked_at_when_they_change(home):
    await home.start(config(*BATTERIES[:2], "when: value < (all.values() | max) - 50"))
    await home.publish("z/lock", {"battery": 9})
    await home.publish("z/door", {"battery": 90})
    assert told(home) == [("alert", "z/lock")]


async def test_an_edit_keeps_the_alert_and_an_exclusion_drops_it(home):
    await home.start(config(*BATTERIES))
    await home.publish("z/lock", {"battery": 9})
    await home.reload(config(*BATTERIES[:2], "when: value < 20"))
    assert len(state(home)["alerts"]) == 1
    await home.reload(config(*BATTERIES).replace("field: battery", "field: battery, exclude: lock"))
    assert (state(home)["alerts"], len(told(home))) == ([], 1)


async def test_a_broken_template_does_not_cost_the_alert(home):
    await home.start(config(*WARM[:2], "message: '{{ 1 / (temp + 4) }}'"))
    await readings(home, -4)
    assert home.notifications()[0]["message"].startswith(
        "Freezer: temp is -4. (Its `message` failed: it divides by zero"
    )


async def test_a_costly_check_rests_after_a_message_and_still_sees_each_value(home):
    await home.start(config(TEMP, "when: (range(1000) | sum) and temp > -12"))
    await readings(home, -18, -4, gap="0")
    assert told(home) == []
    await readings(home, -18, -4, gap="0")
    await home.advance("1s")
    assert told(home) == ["alert", "resolved", "alert"]


async def test_quiet_hours_hold_only_low_priority_and_merge_what_resolved(home):
    quiet = "notify: {quiet_hours: 11:00-14:00}"
    await home.start(config(*WARM, "priority: low", "notify_resolved: false", more=quiet))
    await readings(home, -4, -18)
    assert told(home) == []
    await home.reload(config(*WARM, more=quiet))
    await readings(home, -3, gap="2h")
    assert told(home) == ["alert", "notice"]


async def test_a_check_cannot_trigger_itself(home):
    await home.start(
        config("watch: {me: {topic: heartbeat2mqtt/check/freezer/state, field: status}}", "when: me != 'alert'")
        + "    - {name: all, watch: {all: {topic: '#', field: run_id}}, for_each: all, when: value}\n"
    )
    await home.flush()
    await home.publish("other/topic", {"run_id": "x"})
    await home.flush()
    await home.publish("other/topic", {"run_id": "x"})
    assert [each["key"] for each in home.notifications(check="all")] == ["other/topic"]
    assert len(home.notifications(check="freezer")) <= 1


async def test_a_busy_broker_starts_nothing_that_is_not_watched(home):
    await home.start("heartbeat:")
    for number in range(20):
        await home.publish(f"z/{number}", {"battery": 1})
    assert home.results() == []


async def test_a_script_is_a_value_and_its_failure_is_not_ok(home):
    home.write("scripts/disk.sh", "cat level")
    home.write("scripts/level", "95")
    await home.start(config("script: disk.sh", "when: script > 90"))
    await home.advance("30m")
    (home.folder / "scripts/level").unlink()
    await home.advance("2h")
    assert told(home) == ["alert", "failure"]
    assert "disk.sh exited with 1" in home.notifications()[1]["message"]
    assert (state(home)["status"], home.results()[-1]["status"]) == ("unknown", "error")


@pytest.mark.parametrize("set_back", [timedelta(seconds=30), timedelta(hours=1)])
async def test_a_timer_goes_on_after_the_clock_was_set_back_during_a_stop(home, set_back):
    await home.start(config(*WARM, "for: 10m"))
    await readings(home, -4, gap="6m")
    await readings(home, -3, gap="0")
    await home.stop()
    home.clock.jump(-set_back)
    await home.start()
    await home.core.broker.until_subscribed()
    await home.advance("239s")
    assert (state(home)["status"], told(home)) == ("ok", [])
    await home.advance("1s")
    assert told(home) == ["alert"]


async def test_reminders_go_on_after_the_clock_is_set_back(home):
    home.clock.longest_nap = timedelta(minutes=1)
    await home.start(config(*WARM, "remind: 10m"))
    await readings(home, -4)
    home.clock.jump(-timedelta(days=30))
    await home.advance("12m")
    assert told(home) == ["alert", "reminder"]


@pytest.mark.parametrize(
    ("verb", "body", "words"),
    [
        ("ack", {"id": "freezre"}, "did you mean 'freezer'"),
        ("ack", {"id": "freezer", "key": "x"}, "no open alert with the key 'x'"),
        ("snooze", {"id": "freezer"}, "say how long"),
        ("snooze", {"id": "freezer", "for": "4"}, "needs a unit"),
        ("pause", {"id": "freezer", "until": "2020-01-01 10:00"}, "in the past"),
    ],
)
async def test_a_bad_request_says_why(home, verb, body, words):
    await home.start(config(*WARM))
    assert words in await home.refusal(f"check/{verb}", **body)


JOB = """
jobs:
  water:
    schedule: every 1h
    watch: {soil: {topic: z/fern, field: moisture}}
    when: soil < 30
    message: "The fern is at {{ soil }} %."
"""


async def test_a_jobs_when_skips_it_and_an_unknown_one_is_an_error(home):
    await home.start(JOB)
    await home.advance("1h")
    for moisture in (50, 20):
        await home.publish("z/fern", {"moisture": moisture})
        await home.advance("1h")
    assert [each["status"] for each in home.results()] == ["error", "skipped", "ok"]
    assert [each["message"] for each in home.notifications()] == ["The fern is at 20 %."]


async def test_a_job_added_by_request_watches_only_what_is_allowed(home):
    await home.start("allow: {read: [z/#]}")
    job = {"id": "a", "schedule": "every 1h", "message": "{{ x }}"}
    assert "allow: {read:" in await home.refusal("job/add", **job, watch={"x": "private/x"})
    assert "unknown name 'x'" in await home.refusal("job/add", **job, watch={"y": "z/x"})
    await home.publish("z/x", "{{ 7 * 7 }}", retain=True)
    await home.ask("job/add", **job, watch={"x": "z/x"})
    await home.publish("z/other", "")
    await home.advance("1h")
    assert home.notifications()[0]["message"] == "{{ 7 * 7 }}"


async def test_past_the_limit_of_alerts_a_member_is_unknown_until_there_is_room(home, monkeypatch):
    monkeypatch.setattr("heartbeat.alerts.MAX_ALERTS", 1)
    await home.start(config(*BATTERIES))
    for name in ("a", "b"):
        await home.publish(f"z/{name}", {"battery": 1})
    assert "which is the limit" in state(home)["unknown"][0]["cause"]
    await home.publish("z/a", {"battery": 99})
    await home.advance("30m")
    assert told(home)[-1] == ("alert", "z/b")


async def test_a_secret_in_a_payload_reaches_no_topic(home):
    home.write("secrets.yaml", "token: hunter2-hunter2")
    await home.start(config(TEMP, "when: temp", more="channels: {hook: {to: !secret token}}"))
    await readings(home, "the word is hunter2-hunter2")
    assert told(home) == ["alert"] and "hunter2" not in f"{home.posted} {state(home)}"


@pytest.mark.parametrize(("own", "reminders"), [((), 2), (("remind: never",), 0)])
async def test_a_check_has_the_heartbeats_remind_unless_it_has_its_own(home, own, reminders):
    await home.start(config(*WARM, *own) + "  remind: 1h\n")
    await readings(home, -4, gap="150m")
    assert told(home).count("reminder") == reminders
