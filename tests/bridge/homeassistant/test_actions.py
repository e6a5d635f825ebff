import pytest

from tests.support.model import call

PORCH = "jobs:\n  porch: {schedule: '@yearly', action: {action: light.turn_on, target: %s}, %s}\n"
ALLOW = "allow: {actions: [light.turn_on], control: [light.porch], entities: ['light.*']}\n"


def porch(options="", target="{entity_id: light.porch}"):
    return PORCH % (target, options)


async def run(home, job="porch"):
    await home.ask("job/run", id=job)
    return home.results(job)


@pytest.mark.parametrize(
    "target",
    ["{entity_id: light.porch}", "{entity_id: [Light.Porch]}", "light.porch", "{}, data: {entity_id: light.porch}"],
)
async def test_each_way_to_write_a_target_makes_the_same_call(home, hass, target):
    await home.start(hass.section + porch(target=target))
    [result] = await run(home)
    assert (result["status"], result["output"]) == ("ok", "Called light.turn_on on light.porch")
    assert [(each["target"], each["service_data"]) for each in hass.calls] == [({"entity_id": ["light.porch"]}, {})]
    assert home.notifications() == []


async def test_it_is_tried_again_until_home_assistant_has_started_and_then_called_once(home, hass):
    hass.stop()
    await home.start(hass.section + porch())
    assert await run(home) == []
    porch_state, hass.run_state = hass.states.pop("light.porch"), "STARTING"
    hass.start()
    await home.advance("2s")
    assert home.results() == []
    hass.states["light.porch"], hass.run_state = porch_state, "RUNNING"
    await home.advance("1m")
    assert [(result["status"], result["late"]) for result in home.results()] == [("ok", True)]
    assert len(hass.calls) == 1


async def test_it_is_never_called_later_than_catch_up(home, hass):
    hass.stop()
    await home.start(hass.section + porch("catch_up: 6s"))
    await run(home)
    await home.advance("3s")
    hass.start()
    await home.advance("1m")
    assert ([result["status"] for result in home.results()], hass.calls) == (["missed"], [])


async def test_a_call_whose_answer_is_lost_is_not_repeated(home, hass):
    hass.hangs_up_on_calls = True
    await home.start(hass.section + porch())
    [result] = await run(home)
    assert "may or may not have happened" in result["error"]
    assert len(hass.calls) == 1


async def test_a_refused_token_is_not_tried_again_and_shows_nowhere(home, hass, caplog):
    caplog.set_level("DEBUG", "bridge")
    hass.token = "another"
    await home.start(hass.section + porch())
    [result] = await run(home)
    assert (result["error"], len(hass.paths)) == ("Home Assistant refused the token in homeassistant.token", 1)
    assert "the-long-lived-token" not in caplog.text


async def test_without_a_url_the_error_names_the_keys(home):
    await home.start(porch())
    assert "homeassistant.url" in (await run(home))[0]["error"]


@pytest.mark.parametrize(
    ("action", "cause"),
    [
        ({"action": "lock.unlock", "target": "light.porch"}, 'allow: {actions: ["lock.unlock"]}'),
        ({"target": {"entity_id": "light.porch, lock.door"}}, 'allow: {control: ["lock.door"]}'),
        ({"data": {"entity_id": "LOCK.DOOR"}}, 'allow: {control: ["lock.door"]}'),
        ({"target": {"entity_id": "all"}}, "name each entity by its id"),
        ({"target": {"area_id": "garden"}}, "name each entity by its id"),
        ({"data": {"label_id": "outdoor"}}, "name each entity by its id"),
        ({"target": {"entity_id": "light.*"}}, "is not an entity id"),
        ({"target": {"entity_id": "0123456789abcdef0123456789abcdef"}}, "is not an entity id"),
        ({"target": "light.porch", "data": {"entity_id": "lock.door"}}, "is already in 'target'"),
    ],
)
async def test_a_request_can_name_only_allowed_actions_and_entity_ids(home, hass, action, cause):
    await home.start(hass.section + ALLOW)
    assert cause in await home.refusal("job/add", schedule="@yearly", action={"action": "light.turn_on"} | action)


async def test_an_entity_inside_the_data_needs_control_too_but_text_that_looks_like_one_does_not(home, hass):
    await home.start(hass.section + ALLOW)
    for job, data in {"nested": {"entities": {"lock.door": "open"}}, "text": {"profile": "example.org"}}.items():
        action = {"action": "light.turn_on", "target": "light.porch", "data": data}
        await home.ask("job/add", id=job, schedule="@yearly", action=action)
    assert "'lock.door' is not in allow.control" in (await run(home, "nested"))[0]["error"]
    assert (await run(home, "text"))[0]["status"] == "ok"
    assert len(hass.calls) == 1


async def told(home, model, tool_call):
    model.reply(tool_call, "Done.")
    await home.respond("agent/ask", prompt="Go.")
    return model.requests[-1].messages[-1]["content"]


async def test_the_tools_are_offered_only_for_what_allow_grants(home, hass, model):
    models = f"models: {{main: {model.config()}}}\n"
    await home.start(hass.section + models + "allow: {entities: ['light.*']}")
    assert "allow.actions" in await told(home, model, call("ha_action", action="light.turn_on"))
    assert [name for name in model.requests[0].tools if name.startswith("ha_")] == ["ha_states", "ha_history"]
    assert hass.calls == []


async def test_a_wide_glob_shows_only_allowed_entities_without_their_tokens_and_not_too_many(home, hass, model):
    hass.states["light.porch"] = hass.state("on", brightness=80, access_token="opens-the-camera")
    await home.start(hass.section + f"models: {{main: {model.config()}}}\n" + ALLOW)
    answer = await told(home, model, call("ha_states", entities=["*"]))
    assert "brightness" in answer
    assert "lock.door" not in answer
    assert "opens-the-camera" not in answer
    hass.states |= {f"light.n{number}": hass.state("on") for number in range(500)}
    assert "These are 100 of 501" in await told(home, model, call("ha_states"))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"start": "last week"}, "neither a duration"),
        ({"start": "30d"}, "ask for `statistics`"),
        ({"start": "1h", "end": "2h"}, "must lie before"),
        ({"entity": "light.*"}, "one entity id"),
    ],
)
async def test_a_history_that_cannot_be_given_says_why(home, hass, model, arguments, cause):
    await home.start(hass.section + f"models: {{main: {model.config()}}}\n" + ALLOW)
    assert cause in await told(home, model, call("ha_history", {"entity": "light.porch"} | arguments))
