"""A sentence about an entity that has no type."""

from tests.support.words import reading

WISH = "Tell me if the NAS disk is over 90%"


async def test_the_owner_can_name_any_entity_and_others_only_those_that_are_granted(home, model, hass):
    hass.states["sensor.volume_1"] = hass.state("40", friendly_name="NAS disk", unit_of_measurement="%")
    model.always(reading("above"))
    await home.start(f"{hass.section}models: {{main: {model.config()}}}")
    await home.refusal("suggestion/add", text=WISH)
    made = await home.core.operations.call("suggestion/add", {"text": WISH}, by_owner=True)
    assert made["summary"] == "Tells you when sensor.volume_1 is above 90."
    assert "allow.entities" in await home.refusal("suggestion/accept", id=made["id"])
