from datetime import timedelta

import pytest

from tests.support.receivers import Receiver


def kinds(home, problem=""):
    return [each["kind"] for each in home.problem_notices(problem, channel="default")]


async def test_a_problem_is_listed_at_once_and_told_once_after_its_grace(home):
    await home.start("notify: {quiet_hours: '11:00-23:00'}")
    home.core.problems.report("source", "It is down.", grace=True)
    listed = [{"id": "source", "message": "It is down.", "since": "2027-01-11T12:00:00+01:00"}]
    assert (await home.ask("bridge/problems"))["problems"] == listed == home.core.status.health()["problems"]
    await home.advance("119s")
    assert kinds(home) == []
    await home.advance("1s")
    assert kinds(home) == ["failure"]
    home.core.problems.report("source", "It is still down.", grace=True)
    await home.advance("30d")
    home.core.problems.clear("source")
    await home.settle()
    assert kinds(home) == ["failure", "recovery"]


@pytest.mark.parametrize("step", [timedelta(days=2), timedelta(days=-365)])
async def test_a_step_of_the_clock_changes_nothing(home, step):
    await home.start("")
    home.core.problems.report("source", "It is down.", grace=True)
    await home.advance("1m")
    home.clock.jump(step)
    await home.reload()
    await home.advance("59s")
    assert kinds(home) == []
    await home.advance("1s")
    assert kinds(home) == ["failure"]


async def test_a_problem_that_flaps_does_not_nag(home):
    await home.start("")
    for _ in range(50):
        home.core.problems.report("source", "It is down.")
        await home.advance("3m")
        home.core.problems.clear("source")
        await home.advance("3m")
    assert kinds(home) == ["failure", "recovery", "failure"]
    await home.advance("10m")
    assert kinds(home)[3:] == ["recovery"]


async def test_a_dead_broker_is_told_by_webhook_once_across_restarts(home, broker):
    with Receiver() as hook:
        await home.start(f"channels: {{hook: {{webhook: '{hook.url}'}}}}")
        broker.stop()
        await home.until(lambda: home.core.problems.get("broker"))
        await home.advance("2m")
        await home.until(lambda: not home.core.database.query("SELECT * FROM deliveries"))
        await home.advance("30d")
        await home.restart(connected=False)
        await home.until(lambda: home.core.problems.get("broker"))
        await home.advance("1h")
        await home.stop()
        assert kinds(home) == ["failure"]
        broker.start()
        await home.start()
        await home.until(lambda: hook.requests[-1].json["kind"] == "recovery")
        assert len({request.json["id"] for request in hook.requests}) == 2


async def test_it_goes_where_checks_deliver_and_to_no_channel_that_lacks_a_recipient(home):
    with Receiver() as hook:
        await home.start(f"""
            channels: {{chat: {{webhook: '{hook.url}/{{to}}'}}, unused: {{webhook: '{hook.url}/x/{{to}}'}}}}
            jobs: {{a: {{schedule: '@daily', message: x, deliver: 'chat:me'}}}}
            heartbeat: {{tasks: [{{name: leak, watch: {{wet: a/b}}, when: wet, deliver: phone}}]}}
        """)
        home.core.problems.report("source", "It is down.")
        await home.settle()
    told = {(each["channel"], each["to"]) for each in home.problem_notices()}
    assert told == {("default", None), ("phone", None), ("chat", "me")}


async def test_a_mistake_in_a_job_file_is_a_problem_until_it_is_corrected(home):
    home.write("jobs.d/a.yaml", "{schedule: '@daily', mesage: x}")
    await home.start("")
    await home.advance("2m")
    assert "a.yaml" in home.problem_notices("file-jobs_dir")[0]["message"]
    await home.stop()
    home.write("jobs.d/a.yaml", "{schedule: '@daily', message: x}")
    await home.start()
    assert kinds(home) == ["failure", "recovery"]
