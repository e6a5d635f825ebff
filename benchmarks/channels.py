"""What the channels that listen add to the memory of an idle bridge, once each has sent an alert.

Home Assistant and Telegram are the tests' stand-ins, and ntfy is the real server.
"""

import json
import tempfile
import time
from pathlib import Path

from benchmarks.figures import Figure
from benchmarks.probe import LIMIT, probe_check
from benchmarks.rig import Sender, installation, start_watching, with_checks
from benchmarks.usage import memory_mib
from tests.bridge.homeassistant.conftest import StandIn
from tests.support.ntfy import Ntfy
from tests.support.telegram import Telegram


def measure(_):
    hass = StandIn()
    hass.start()
    with Telegram() as telegram, tempfile.TemporaryDirectory() as folder:
        ntfy = Ntfy(Path(folder, "ntfy")).start()
        phones, chat = {"phones": {"phones": "all"}}, {"chat": json.loads(telegram.channel())}
        homes = {
            "Telegram": ("", chat, None),
            "ntfy": ("", {"push": {"url": f"ntfy://{ntfy.address}/home"}}, None),
            "phones": (hass.section, phones, None),
            "phones and Telegram": (hass.section, phones | chat, 8),
        }
        try:
            plain, _ = _at_rest("", {"adapter": {}})
            results = {name: _at_rest(section, channels) for name, (section, channels, _) in homes.items()}
        finally:
            ntfy.stop()
            hass.stop()
    for name, (memory, _) in results.items():
        yield Figure(f"Memory added by {name}", memory - plain, "MiB", homes[name][2])
    yield Figure("Of those four, bridges that load Apprise", sum(loaded for _, loaded in results.values()), limit=0)


def _at_rest(section, channels):
    """Returns the memory in MiB, and whether Apprise was imported."""
    check = probe_check() | {"deliver": list(channels)}
    with installation() as home, Sender(home.broker.port) as sender:
        home.env["PYTHONPROFILEIMPORTTIME"] = "1"  # which lists each import in the log
        pid = start_watching(home, f"{section}channels: {json.dumps(channels)}\n{with_checks([check])}")
        sender.send("probe", {"level": LIMIT + 1})
        for name in (name for name, channel in channels.items() if channel):
            home.wait_for_log(f"to the channel {name}")
        time.sleep(2)
        assert "bridge.channels.transport" in home.log
        return memory_mib(pid), "apprise" in home.log
