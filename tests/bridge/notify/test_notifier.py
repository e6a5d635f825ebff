import pytest

QUIET = "notify: {quiet_hours: 11:00-14:00}\n"


def job(more=""):
    return f"jobs: {{pills: {{schedule: 1 12 * * *, name: Pills, message: Take them, {more}}}}}"


async def test_each_target_gets_a_notification_of_its_own(home):
    targets = "deliver: ['telegram:-100:7', sms, 'matrix:!room:example.org', last, 'sms:0123']"
    await home.start(job(targets) + "\nchannels: {sms: {to: 0123}}")
    await home.advance("1m")
    sent = home.notifications(kind="message", title="Pills", message="Take them", tag="job.pills", priority="normal")
    expected = [("telegram", "-100:7"), ("sms", "0123"), ("matrix", "!room:example.org"), ("default", None)]
    assert [(each["channel"], each["to"]) for each in sent] == expected
    assert len({each["id"] for each in sent}) == 4


@pytest.mark.parametrize(("option", "rule"), [("deliver: none", "no_target"), ("notify: never", "never")])
async def test_a_no_explains_itself(home, option, rule):
    await home.start(job(option))
    await home.advance("1m")
    assert (home.decisions()[0]["notify"], home.decisions()[0]["rule"], home.notifications()) == (False, rule, [])


async def test_wrap_adds_a_header_and_a_footer(home):
    await home.start("notify: {wrap: true}\n" + job())
    await home.advance("1m")
    assert home.notifications()[0]["message"] == "Pills\n\nTake them\n\nSent by the scheduled job pills."


async def test_quiet_hours_do_not_hold_a_reminder(home):
    await home.start(QUIET + job())
    await home.advance("1m")
    assert len(home.notifications()) == 1


async def test_quiet_hours_hold_low_priority_through_a_restart(home):
    await home.start(QUIET + job("priority: low"))
    await home.advance("1m")
    assert home.decisions(notify=True)[0]["rule"] == "quiet_hours"
    await home.restart()
    await home.advance("118m")
    assert (await home.ask("job/history", id="pills"))["runs"][0]["delivery"] == "held"
    assert home.notifications() == []
    await home.advance("1m")
    await home.flush()
    assert (await home.ask("job/history", id="pills"))["runs"][0]["delivery"] == "delivered"


@pytest.mark.parametrize("answer", ["job/ack", "job/done"])
async def test_remind_goes_on_through_a_restart_until_it_is_answered(home, answer):
    await home.start(job("remind: 10m"))
    await home.advance("15m")
    await home.restart()
    await home.advance("16m")
    await home.ask(answer, id="pills", by="Ann")
    await home.advance("1h")
    assert [each["kind"] for each in home.notifications(tag="job.pills")] == ["message", *["reminder"] * 3]


async def test_a_one_shot_stays_until_its_reminder_is_acknowledged(home):
    await home.start("")
    await home.ask("job/add", id="pills", schedule="1m", message="Take them", remind="10m")
    await home.advance("11m")
    await home.restart()
    assert len(home.notifications(kind="reminder")) == 1
    await home.ask("job/ack", id="pills")
    await home.until(lambda: not home.core.jobs.find("pills"))


async def test_ack_withdraws_a_reminder_that_is_held(home):
    await home.start("notify: {quiet_hours: 12:05-14:00}\n" + job("remind: 10m, priority: low"))
    await home.advance("30m")
    await home.ask("job/ack", id="pills")
    await home.advance("2h")
    assert [each["kind"] for each in home.notifications()] == ["message"]
