"""An integration that fails as the state of `flaky.cloud` says, since the rig can reach no real service."""

from homeassistant.exceptions import ConfigEntryAuthFailed, ConfigEntryNotReady


async def async_setup_entry(hass, entry):
    if hass.states.is_state("flaky.cloud", "down"):
        raise ConfigEntryNotReady("The cloud does not answer")
    if hass.states.is_state("flaky.cloud", "signed out"):
        raise ConfigEntryAuthFailed("The password has expired")
    return True


async def async_unload_entry(hass, entry):
    return True
