import json
import socket

import pytest

from bridge.probes.adapter import ProbeAdapter
from tests.support.clock import let_tasks_run
from tests.support.site import Site


@pytest.fixture
def site():
    with Site() as site:
        site.page("/", "<p>Welcome</p>")
        yield site


@pytest.fixture(autouse=True)
def names(monkeypatch):
    """The only names that exist, so that no test asks a real DNS server."""
    known, real = {"127.0.0.1": ["127.0.0.1"], "localhost": ["127.0.0.1"]}, socket.getaddrinfo

    def getaddrinfo(host, *arguments, **options):
        if host not in known:
            raise socket.gaierror(socket.EAI_AGAIN, "Temporary failure in name resolution")
        return [answer for address in known[host] for answer in real(address, *arguments, **options)]

    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
    return known


@pytest.fixture
def home(home):
    """Its clock stands still while a probe is under way."""
    settle = home.settle

    async def settle_with_probes():
        await let_tasks_run()
        adapter = home.features.adapters[ProbeAdapter]
        await home.until(lambda: not (adapter.schedule and any(p.task for p in adapter.schedule._probes.values())))
        await settle()

    async def watch(*checks, **settings):
        settings["heartbeat"] = {"tasks": list(checks)}
        await home.start("\n".join(f"{key}: {json.dumps(value)}" for key, value in settings.items()))

    async def probe(when="not it.up", **keys):
        """Returns the value of one probe, or why it has none."""
        await home.stop()
        await watch({"name": "it", "watch": {"it": keys}, "when": when})
        [seen] = (await home.ask("value/list"))["values"]
        return seen["problem"] or seen["value"]

    home.settle, home.watch, home.probe = settle_with_probes, watch, probe
    home.told = lambda: [(each["kind"], each["message"]) for each in home.on("notify/+")]
    home.status = lambda check: home.features.checks.state_of(check)["status"]
    return home
