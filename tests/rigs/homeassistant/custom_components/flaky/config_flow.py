from homeassistant.config_entries import ConfigFlow


class Flow(ConfigFlow, domain="flaky"):
    async def async_step_user(self, given=None):
        return self.async_create_entry(title="Account", data={})

    async def async_step_reauth(self, data):
        return self.async_show_form(step_id="user")
