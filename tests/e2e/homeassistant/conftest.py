"""These tests need the rig, so only script/test-homeassistant collects them."""

import os
import secrets

import pytest

from tests.e2e.homeassistant.hass import Hass
from tests.e2e.homeassistant.house import Bridge
from tests.e2e.homeassistant.phone import Phone

collect_ignore_glob = [] if os.environ.get("HOME_ASSISTANT_RIG") else ["test_*.py"]

# What Home Assistant says about a machine with no network, ffmpeg or pip, whether the bridge runs or not.
ABOUT_THE_RIG = (
    "[homeassistant.bootstrap] Skipping pip",
    "[homeassistant.loader] We found a custom integration",
    "[homeassistant.components.network]",
    "[haffmpeg.",
    "[homeassistant.components.camera.img_util]",
)


@pytest.fixture
def hass():
    """Fails the test if Home Assistant logs a warning that the test has not put in `hass.expected`."""
    hass = Hass()
    before = len(hass.complaints())
    yield hass
    hass.clean_up()
    excused = (*ABOUT_THE_RIG, *hass.expected)
    assert [line for line in hass.complaints()[before:] if not any(each in line for each in excused)] == []


@pytest.fixture
def bridges(hass, tmp_path):
    """Makes bridges, each under a base topic of its own."""
    made = []

    def make(base_topic=None):
        made.append(Bridge(hass, tmp_path / str(len(made)), base_topic or f"home{secrets.token_hex(3)}"))
        return made[-1]

    yield make
    for bridge in made:
        bridge.close()


@pytest.fixture
def bridge(bridges):
    return bridges()


@pytest.fixture
def new_phone(hass):
    """Makes phones, which are away until they connect."""
    made = []

    def make(*arguments, **options):
        made.append(Phone(hass, *arguments, **options))
        return made[-1]

    yield make
    for phone in made:
        phone.remove()


@pytest.fixture
def phone(new_phone):
    return new_phone().connect()
