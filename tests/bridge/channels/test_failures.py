"""A channel that cannot tell is a problem, and what is urgent finds another way."""

import pytest

from tests.support.receivers import deliveries_settle, pass_time, refuse, say


def hooks(**receivers):
    return "channels:\n" + "".join(f"  {name}: {{webhook: '{each.url}'}}\n" for name, each in receivers.items())


def smoke(more=""):
    check = f"name: Smoke, watch: {{x: z/x}}, when: x, message: Smoke!, priority: urgent, {more}"
    return f"heartbeat: {{tasks: [{{{check}}}]}}"


def problems(home):
    return [problem.id for problem in home.core.problems]


async def alarm(home):
    await home.publish("z/x", 1)
    await deliveries_settle(home)


@pytest.mark.parametrize(("status", "wait"), [(401, "0"), (404, "0"), (500, "2m")])
async def test_a_refusal_is_a_problem_at_once_and_any_other_failure_after_blind_after(home, receiver, status, wait):
    receiver.status = status
    await home.start(hooks(default=receiver))
    await say(home, "Bins", "default")
    assert bool(problems(home)) == (wait == "0")
    await pass_time(home, wait)
    assert problems(home) == ["channel:default"]

    await home.restart()
    assert problems(home) == ["channel:default"]
    await deliveries_settle(home)
    receiver.status = 200
    await pass_time(home, "10m")
    assert problems(home) == []
    told = [request.json for request in receiver.requests if request.status == 200]
    assert "Bins" in receiver.taken()
    assert (told[-1]["kind"], told[-1]["tag"]) == ("recovery", "problem.channel:default")


async def test_a_short_failure_is_never_mentioned(home, receiver):
    receiver.script += [503] * 3
    await home.start(hooks(default=receiver))
    await say(home, "Bins", "default")
    await pass_time(home, "1h")
    assert (receiver.taken(), home.problem_notices()) == (["Bins"], [])


async def test_the_problem_stands_after_all_was_given_up_and_ends_with_an_edit(home, receiver, other):
    receiver.status = 401
    await home.start(f"channels: {{default: {{webhook: '{receiver.url}', give_up_after: 1m}}}}")
    await say(home, "Bins", "default")
    await pass_time(home, "1h")
    assert (problems(home), list(home.features.channels.queues)) == (["channel:default"], [])
    await home.reload(hooks(default=other))
    assert problems(home) == []


async def test_one_recipient_who_refuses_does_not_make_the_problem_flap(home, receiver):
    refuse(receiver, "gone", 403)
    await home.start(hooks(default=receiver) + smoke("deliver: 'default:gone'"))
    await alarm(home)
    await pass_time(home, "30m")
    assert [each["kind"] for each in home.problem_notices(to=None)] == ["failure"]
    assert [each.json["kind"] for each in receiver.requests if each.status == 200] == ["alert", "failure"]


async def test_what_is_urgent_goes_by_default_and_then_by_every_other_channel_once(home, receiver, other):
    receiver.status = 500
    await home.start(hooks(pager=receiver, default=receiver, mail=other) + smoke("deliver: pager"))
    await alarm(home)
    await pass_time(home, "5m")
    assert [each["channel"] for each in home.notifications(check="smoke")] == ["pager", "default", "mail"]
    assert other.taken() == ["Smoke!"]


async def test_a_channel_that_has_it_already_does_not_get_it_again_and_the_rest_just_waits(home, receiver, other):
    receiver.status = 500
    await home.start(hooks(pager=receiver, default=other) + smoke("deliver: [pager, default]"))
    await alarm(home)
    await say(home, "Bins", "pager")
    await pass_time(home, "5m")
    assert other.taken() == ["Smoke!"]


async def test_a_step_to_a_channel_that_is_not_there_is_warned_of_and_still_tells_somebody(home, receiver):
    await home.start(hooks(default=receiver) + smoke("deliver: none, escalate: [{after: 3s, deliver: partner}]"))
    assert "there is no channel 'partner'" in str(home.features.checks.loader.hints[0])
    await alarm(home)
    await pass_time(home, "3s")
    assert receiver.taken() == ["Smoke!"]


@pytest.mark.parametrize("deliver", ["[default, hook]", "[hook, default]", "[typo, default, hook]"])
async def test_a_channel_that_is_named_beside_an_undeclared_one_gets_it_once(home, receiver, deliver):
    await home.start(hooks(hook=receiver) + smoke(f"deliver: {deliver}"))
    await alarm(home)
    assert (receiver.taken(), len(home.notifications(channel="default"))) == (["Smoke!"], 1)


async def test_a_channel_that_is_declared_for_an_adapter_is_trusted(home, receiver):
    await home.start(hooks(default=receiver) + "  partner: {}\n" + smoke("deliver: partner"))
    await alarm(home)
    assert (home.features.checks.loader.hints, receiver.taken()) == ([], [])


async def test_an_adapter_that_does_not_confirm_is_a_problem_too(home, receiver):
    await home.start(hooks(default=receiver) + "  tg: {require_receipt: true}\n" + smoke("deliver: tg"))
    await alarm(home)
    await pass_time(home, "3m")
    assert (problems(home), receiver.taken()) == (["channel:tg"], ["Smoke!"])


async def test_all_that_waits_behind_a_failing_alarm_goes_the_other_way_too(home, receiver, other):
    receiver.status = 401
    await home.start(hooks(default=receiver, mail=other) + smoke("remind: 5m"))
    await alarm(home)
    await pass_time(home, "6m")
    await home.publish("z/x", 0)
    await pass_time(home, "1m")
    await alarm(home)
    await pass_time(home, "1m")
    kinds = [each.json["kind"] for each in other.requests if each.json["check"]]
    assert kinds == ["alert", "reminder", "resolved", "alert"]


@pytest.mark.parametrize("restart", [False, True])
async def test_a_channel_that_stood_in_for_an_alarm_hears_its_end_and_nothing_of_the_next(
    home, receiver, other, restart
):
    receiver.script.append(500)
    await home.start(hooks(pager=receiver, default=other) + smoke("deliver: pager"))
    await alarm(home)
    await pass_time(home, "1m")
    if restart:
        await home.restart()
    for value in (0, 1, 0):
        await home.publish("z/x", value)
        await pass_time(home, "10m")
    assert receiver.taken("kind") == ["alert", "resolved", "alert", "resolved"]
    assert other.taken("kind") == ["alert", "resolved"]


async def test_a_stand_in_hears_an_end_that_is_grouped_with_another_alert(home, receiver, other):
    receiver.script.append(500)
    check = "name: Smoke, watch: {x: z/+}, for_each: x, when: value, priority: urgent, group: 1h, deliver: pager"
    await home.start(hooks(pager=receiver, default=other) + f"heartbeat: {{tasks: [{{{check}}}]}}")
    await alarm(home)
    await home.publish("z/x", 0)
    await home.publish("z/y", 1)
    await pass_time(home, "1h")
    _first, second = other.taken()
    assert "Resolved" in second


async def test_a_stand_in_for_news_that_has_no_end_is_not_remembered(home, receiver, other):
    receiver.script.append(500)
    await home.start(hooks(pager=receiver, default=other) + smoke("once: true, deliver: pager"))
    await alarm(home)
    await pass_time(home, "1m")
    assert other.taken() == ["Smoke!"]
    assert list(home.core.key_values("stand_ins")) == []
