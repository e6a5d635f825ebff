"""Builds the channels."""

from bridge.app.core import Core
from bridge.channels.feature import Channels


def build_channels(core: Core) -> Channels:
    return Channels(core)
