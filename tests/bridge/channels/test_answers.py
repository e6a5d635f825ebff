"""Presses of buttons, as an adapter passes them on."""

import pytest

SHUT = "jobs: {shut: {schedule: manual, publish: {topic: valve/set, payload: '{{ alert.label }}'}}}\n"
LEAK = """
heartbeat:
  tasks:
    - name: Leak
      watch: {wet: z/+}
      for_each: wet
      when: value
      remind: 10m
      buttons: [{title: Shut it, run: shut}]
"""


async def press(home, notification, button, by="Kim"):
    answer = await home.ask("notification/answer", id=notification["id"], button=button, by=by)
    return answer["outcome"], answer["text"]


async def leak(home, name="sink"):
    await home.publish(f"z/{name}", 1)
    return home.notifications(kind="alert")[-1]


def acknowledged(home):
    return {each["key"]: each["acknowledged"] for each in home.features.checks.state_of("leak")["alerts"]}


async def test_an_alert_has_its_own_buttons_between_acknowledge_and_snooze(home):
    await home.start(SHUT + LEAK)
    assert (await leak(home))["buttons"] == [
        {"id": "ack", "title": "Acknowledge"},
        {"id": "1", "title": "Shut it", "run": "shut"},
        {"id": "snooze", "title": "Snooze 4h"},
    ]
    await home.publish("z/sink", 0)
    assert home.notifications(kind="resolved")[0]["buttons"] == []


async def test_an_answer_is_only_for_the_alert_of_its_notification(home):
    await home.start(SHUT + LEAK)
    sink, _bath = await leak(home), await leak(home, "bath")
    assert await press(home, sink, "ack") == ("done", "Acknowledged by Kim.")
    assert acknowledged(home) == {"z/sink": True, "z/bath": False}
    assert (await home.ask("alert/history", id="leak"))["events"][0]["by"] == "Kim"


async def test_a_press_acts_once_also_across_a_restart(home):
    await home.start(SHUT + LEAK)
    sink = await leak(home)
    assert await press(home, sink, "1") == ("done", '"Shut it" was started.')
    await home.restart()
    assert await press(home, sink, "1", "Sam") == ("repeated", "Kim has pressed that already.")
    assert [(each["status"], each["by"], each["alert"]["key"]) for each in home.results("shut")] == [
        ("ok", "Kim", "z/sink")
    ]


async def test_a_job_runs_once_for_all_who_were_told(home):
    await home.start(SHUT + LEAK + "      deliver: ['default:kim', 'default:sam']")
    await leak(home)
    kims, sams = home.notifications(kind="alert")
    assert (await press(home, kims, "1"))[0] == "done"
    assert await press(home, sams, "1", "Sam") == ("repeated", "Kim has pressed that already.")


async def test_a_chore_that_does_not_remind_can_be_done(home):
    await home.start("jobs: {kettle: {schedule: 1d after done, message: Descale, remind: never}}")
    for day in (1, 2):
        await home.advance("25h")
        assert len(home.notifications()) == day
        assert (await press(home, home.notifications()[-1], "done"))[0] == "done"


@pytest.mark.parametrize("button", ["ack", "snooze", "1"])
async def test_an_old_button_does_nothing_to_the_next_incident(home, button):
    await home.start(SHUT + LEAK)
    old = await leak(home)
    await home.publish("z/sink", 0)
    await home.advance("1m")
    await leak(home)
    assert await press(home, old, button) == ("over", "This alert is over.")
    await home.advance("10m")
    assert (len(home.notifications(kind="reminder")), home.results("shut")) == (1, [])


async def test_a_paused_job_is_not_called_started_and_its_button_still_works_later(home):
    await home.start(SHUT + LEAK)
    sink = await leak(home)
    await home.ask("job/pause", id="shut")
    assert (await press(home, sink, "1"))[0] == "refused"
    await home.ask("job/resume", id="shut")
    assert (await press(home, sink, "1"))[0] == "done"


async def test_a_channel_takes_only_its_own_notifications_and_can_refuse_a_job(home):
    await home.start(SHUT + LEAK)
    sink, answers = await leak(home), home.features.channels.inbox.answers
    assert answers.press("other", sink["id"], "ack", "Kim").outcome == "unknown"
    assert answers.press("default", sink["id"], "1", "Kim", refuse_job="Not now.").outcome == "refused"
    assert "no notification" in await home.refusal("notification/answer", id=sink["id"], button="2")
    assert (acknowledged(home), home.results("shut")) == ({"z/sink": False}, [])


async def test_done_ends_the_reminders_of_that_run_alone(home):
    await home.start("jobs: {pills: {schedule: '0 13 * * *', message: Pills, remind: 6h}}")
    await home.advance("25h")
    yesterday, today = home.notifications(kind="message")
    assert (await press(home, yesterday, "done"))[0] == "over"
    assert (await press(home, today, "done"))[0] == "done"
    before = len(home.notifications())
    await home.advance("12h")
    assert len(home.notifications()) == before


async def test_the_button_of_a_plain_message_lasts_twelve_hours(home):
    question = "{schedule: manual, message: Shut?, buttons: [{title: Yes, run: shut}]}"
    await home.start(f"jobs: {{ask: {question}, shut: {{schedule: manual, message: Shut}}}}")
    await home.ask("job/run", id="ask")
    await home.advance("12h1s")
    assert await press(home, home.notifications()[0], "1") == ("over", "This button is too old.")


@pytest.mark.parametrize(
    ("keys", "needed"),
    [({"buttons": [{"title": "Go", "run": "shut"}]}, "publish"), ({"image": "camera.bed"}, "entities")],
)
async def test_outside_the_config_a_button_and_a_picture_need_allow(home, keys, needed):
    await home.start(SHUT + "allow: {read: [z/#]}")
    assert f"allow.{needed}" in await home.refusal("job/add", schedule="manual", message="Go?", **keys)
    assert f"allow.{needed}" in await home.refusal("check/add", id="a", watch={"x": "z/a"}, when="x", **keys)


async def test_a_picture_can_follow_the_member_and_a_fault_in_it_costs_no_text(home):
    await home.start(SHUT + LEAK + "      image: camera.{{ key.split('/')[1] }}")
    assert [(await leak(home, name))["image"] for name in ("sink", "No camera")] == ["camera.sink", None]


DRILL = "channels: {pager: {}, mail: {}}\njobs: {drill: {schedule: manual, drill: 10m}}\n" + (
    "heartbeat: {tasks: [{name: Smoke, watch: {x: z/x}, when: x, priority: urgent, deliver: pager}]}"
)


async def test_a_drill_goes_the_way_of_the_urgent_checks_and_ends_with_its_answer(home):
    await home.start(DRILL)
    home.hung = 1
    await home.ask("job/run", id="drill")
    [alarm] = home.notifications(channel="pager", priority="urgent", title="Test alarm")
    await home.advance("3m")
    await press(home, alarm, "ack")
    assert (await home.until(lambda: home.results("drill")))[0]["output"] == "Acknowledged by Kim after 3m"
    assert home.notifications() == [alarm]


async def test_a_drill_that_nobody_answers_is_a_failure_at_once_and_by_every_way(home):
    await home.start(DRILL)
    home.hung = 1
    await home.ask("job/run", id="drill")
    await home.advance("10m")
    assert (await home.until(lambda: home.results("drill")))[0]["status"] == "error"
    assert {each["channel"] for each in home.notifications(kind="failure")} == {"default", "pager"}
    assert (await press(home, home.notifications()[0], "ack"))[0] == "over"
