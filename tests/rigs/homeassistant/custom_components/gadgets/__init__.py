"""A voice satellite, a media player, a voice and a picture. What is said becomes the state of `gadgets.said`."""

PLATFORMS = ["assist_satellite", "image", "media_player", "tts"]


async def async_setup_entry(hass, entry):
    await hass.config_entries.async_forward_entry_setups(entry, PLATFORMS)
    return True


async def async_unload_entry(hass, entry):
    return await hass.config_entries.async_unload_platforms(entry, PLATFORMS)
