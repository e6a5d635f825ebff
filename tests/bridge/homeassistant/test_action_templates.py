ALLOW = "allow: {actions: [light.turn_on], control: [light.porch], read: [z/#]}\n"
JOB = """
schedule: manual
watch: {t: z/t}
action: {action: light.turn_on, target: light.porch, data: {more: [{text: '%s'}], level: 3}}
"""


async def run_with(home, hass, text, value):
    home.write("jobs.d/porch.yaml", JOB % text)
    await home.start(hass.section + ALLOW)
    await home.publish("z/t", value)
    await home.ask("job/run", id="porch")
    return home.results("porch")[0]


async def test_the_value_reaches_home_assistant_and_not_the_braces(home, hass):
    await run_with(home, hass, "Freezer is at {{ t }}", -12)
    assert hass.calls[0]["service_data"] == {"more": [{"text": "Freezer is at -12"}], "level": 3}


async def test_a_value_is_no_template_to_home_assistant_either(home, hass):
    await run_with(home, hass, "{{ t }}", "a {{{ 1 }} {% if 1 %}")
    assert hass.calls[0]["service_data"]["more"] == [{"text": "a { { { 1 }} { % if 1 %}"}]


async def test_a_value_cannot_name_an_entity_that_is_not_allowed(home, hass):
    result = await run_with(home, hass, "{{ t }}", "lock.door")
    assert ("not in allow.control" in result["error"], hass.calls) == (True, [])


async def test_an_entity_id_in_the_data_may_be_a_template_within_allow(home, hass):
    action = "{action: light.turn_on, data: {entity_id: '{{ t }}'}}"
    home.write("jobs.d/porch.yaml", f"{{schedule: manual, watch: {{t: z/t}}, action: {action}}}")
    await home.start(hass.section + ALLOW)
    for value in ("light.porch", "light.hall", "all", "no id"):
        await home.publish("z/t", value)
        await home.ask("job/run", id="porch")
    assert [each["status"] for each in home.results("porch")] == ["ok", "error", "error", "error"]
    assert [call["target"] for call in hass.calls] == [{"entity_id": ["light.porch"]}]
