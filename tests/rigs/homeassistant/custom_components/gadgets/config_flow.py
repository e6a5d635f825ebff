from homeassistant.config_entries import ConfigFlow


class Flow(ConfigFlow, domain="gadgets"):
    async def async_step_user(self, given=None):
        return self.async_create_entry(title="Gadgets", data={})
