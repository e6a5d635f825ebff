from homeassistant.components.assist_satellite import AssistSatelliteEntity, AssistSatelliteEntityFeature


class Satellite(AssistSatelliteEntity):
    _attr_name = _attr_unique_id = "kitchen"
    _attr_supported_features = AssistSatelliteEntityFeature.ANNOUNCE

    async def async_announce(self, announcement):
        self.hass.states.async_set("gadgets.said", announcement.message)

    def async_get_configuration(self):
        raise NotImplementedError

    async def async_set_configuration(self, config):
        raise NotImplementedError

    def on_pipeline_event(self, event):
        pass


async def async_setup_entry(hass, entry, add_entities):
    add_entities([Satellite()])
