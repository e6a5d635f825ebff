"""These tests need the rig, so only script/test-homeassistant collects them."""

import os
import secrets

import pytest

from tests.e2e.homeassistant.hass import Hass
from tests.e2e.homeassistant.house import Bridge, Phone

collect_ignore_glob = [] if os.environ.get("HOME_ASSISTANT_RIG") else ["test_*.py"]

# What Home Assistant says about a machine with no network, ffmpeg or pip, whether the bridge runs or not.
ABOUT_THE_RIG = (
    "[homeassistant.bootstrap] Skipping pip",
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
def phone(hass):
    with hass.socket() as socket:
        yield Phone(hass, socket)
