"""A command that only asks the running bridge starts quickly, since it loads little."""

import subprocess
import sys


def test_asking_the_bridge_loads_neither_the_engine_nor_asyncio():
    code = "import sys, bridge.cli.alert, bridge.cli.channel, bridge.cli.health; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "bridge.cli.client" in loaded
    assert not {"heartbeat", "asyncio", "voluptuous", "jinja2"} & set(loaded)
