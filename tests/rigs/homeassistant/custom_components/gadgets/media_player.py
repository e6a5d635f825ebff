from urllib.parse import parse_qs, urlsplit

from homeassistant.components.media_player import MediaPlayerEntity, MediaPlayerEntityFeature


class Player(MediaPlayerEntity):
    _attr_name = _attr_unique_id = "hall"
    _attr_state = "idle"
    _attr_supported_features = MediaPlayerEntityFeature.PLAY_MEDIA | MediaPlayerEntityFeature.MEDIA_ANNOUNCE

    async def async_play_media(self, media_type, media_id, **options):
        self.hass.states.async_set("gadgets.said", parse_qs(urlsplit(media_id).query)["message"][0])


async def async_setup_entry(hass, entry, add_entities):
    add_entities([Player()])
