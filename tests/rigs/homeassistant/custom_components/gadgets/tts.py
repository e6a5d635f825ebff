from homeassistant.components.tts import TextToSpeechEntity


class Voice(TextToSpeechEntity):
    _attr_name = _attr_unique_id = "voice"
    _attr_default_language = "en"
    _attr_supported_languages = ("en",)

    async def async_get_tts_audio(self, message, language, options):
        return "mp3", b"silence"


async def async_setup_entry(hass, entry, add_entities):
    add_entities([Voice()])
