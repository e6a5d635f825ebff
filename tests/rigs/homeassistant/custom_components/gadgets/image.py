from homeassistant.components.image import ImageEntity


class Porch(ImageEntity):
    _attr_name = _attr_unique_id = "porch"

    async def async_image(self):
        return b"a picture of the porch"


async def async_setup_entry(hass, entry, add_entities):
    add_entities([Porch(hass)])
