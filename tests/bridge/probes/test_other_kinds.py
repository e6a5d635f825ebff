import shutil
import socket
import subprocess
import sys

import icmplib
import pytest

from tests.support.process import ROOT


@pytest.fixture
def may_ping():
    for kind in (socket.SOCK_DGRAM, socket.SOCK_RAW):
        try:
            return socket.socket(socket.AF_INET, kind, socket.IPPROTO_ICMP).close()
        except PermissionError:
            continue
    pytest.skip("this user may not ping")


async def test_a_port_is_up_and_then_refuses(home):
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        address = f"localhost:{server.getsockname()[1]}"
        assert await home.probe(tcp=address) == {"up": False, "error": "it refused the connection"}
        server.listen()
        assert (await home.probe(tcp=address))["up"]
    assert await home.probe(tcp="nas.local:445") == {"up": False, "error": "its name was not found"}


async def test_a_host_is_up_if_one_of_its_addresses_is(home, site, names):
    names["nas.local"] = ["127.0.0.2", "127.0.0.1"]
    with socket.socket() as closed:
        closed.bind(("127.0.0.2", site.server_port))
        assert (await home.probe(tcp=f"nas.local:{site.server_port}"))["up"]


async def test_a_host_answers_a_ping(home, may_ping):
    value = await home.probe(ping="localhost")
    assert value["up"] and value["ms"] >= 0


@pytest.mark.parametrize(("lost", "error"), [(2, ""), (3, "it answered none of 3 pings")])
async def test_a_lost_ping_is_sent_again(home, monkeypatch, lost, error):
    times = iter([*[[]] * lost, [1.5]])

    async def ping(address, **options):
        return icmplib.Host(address, 1, next(times))

    monkeypatch.setattr(icmplib, "async_ping", ping)
    assert (await home.probe(ping="127.0.0.1"))["error"] == error


async def test_pings_that_are_not_allowed_are_unknown_and_one_message(home, monkeypatch):
    async def ping(address, *, privileged, **options):
        raise icmplib.SocketPermissionError(privileged)

    monkeypatch.setattr(icmplib, "async_ping", ping)
    hosts = {"a": "127.0.0.1", "b": "localhost"}
    await home.watch(
        *({"name": name, "watch": {"h": {"ping": host}}, "when": "not h.up"} for name, host in hosts.items())
    )
    await home.advance("2h")
    [(kind, message)] = home.told()
    assert kind == "failure" and "sysctl -w net.ipv4.ping_group_range" in message
    assert [home.status(name) for name in hosts] == ["unknown", "unknown"]


async def test_the_disk_is_counted_as_df_does(home, monkeypatch):
    usage = shutil.disk_usage("/")._replace(total=1000, used=855, free=45)
    assert 0 <= await home.probe("it > 100", host="disk") <= 100
    assert "no such file or directory" in await home.probe("it > 90", host="disk", path="unmounted")
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage)
    assert await home.probe("it > 90", host="disk") == 95
    await home.advance("2s")  # a value that is there before the checks start waits for their first look
    assert home.told() == [("alert", "it: it is 95.0 %.")]


async def test_memory_is_a_share(home):
    assert 0 < await home.probe("it > 100", host="memory") < 100


async def test_a_value_from_before_a_long_stop_is_no_all_clear(home, site):
    await home.probe(http=site.url)
    [watch] = home.features.checks.registry.checks["it"].watch.values()
    home.clock.suspend(watch.every * 10)
    assert home.features.intake.sample(watch).problem == f"{site.url} has not been probed yet"


async def test_checks_share_a_probe_which_ends_with_the_last_of_them(home, site):
    up = {"name": "up", "watch": {"s": {"http": site.url, "every": "5m"}}, "when": "not s.up"}
    text = {"name": "text", "watch": {"s": {"http": site.url, "field": "text"}}, "when": "s != 'Welcome'"}
    await home.watch(up, text)
    await home.advance("330s")
    assert (len(site.requests), home.status("up"), home.status("text")) == (6, "ok", "ok")

    site.page("/", "Oops", status=500)
    await home.advance("2h")
    assert [kind for kind, _ in home.told()] == ["alert"]

    await home.reload("")
    site.requests.clear()
    await home.advance("1h")
    assert site.requests == []


async def test_a_job_reads_a_probe_at_its_first_run(home, site):
    job = f"{{schedule: manual, watch: {{s: {{http: '{site.url}'}}}}, message: 'It says {{{{ s.text }}}}.'}}"
    await home.start(f"jobs: {{say: {job}}}")
    await home.ask("job/run", id="say")
    assert home.notifications()[0]["message"] == "It says Welcome."


def test_nothing_is_loaded_for_a_bridge_without_probes():
    code = "import sys, bridge.app.features, bridge.probes.adapter; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True, check=True).stdout
    assert {"h11", "icmplib", "psutil", "cryptography", "bridge.probes.schedule"}.isdisjoint(loaded.split())
