from tests.support.page import Site


async def test_the_page_offers_the_entities_that_fit_and_others_get_only_what_allow_grants(home, hass):
    hass.states["calendar.bins"] = hass.state("off", friendly_name="Bin days")
    site = await Site(home).start(hass.section + "allow: {entities: [light.*]}")
    assert '<option value="calendar.bins">Bin days</option>' in (await site.get("/recipe?id=bins")).html
    assert (await home.ask("entity/list"))["entities"] == [{"id": "light.porch", "name": "light.porch"}]
    hass.stop()
    assert 'name="input.calendar" type="text"' in (await site.get("/recipe?id=bins")).html
