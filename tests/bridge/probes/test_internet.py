"""The sites here are all one server on loopback, whose address is made to count as public."""

import asyncio
import errno
import socket

import pytest

SITES = ("blog.example", "shop.example", "mail.example", "news.example", "bank.example")


class Line:
    """The home's connection."""

    def __init__(self, names, port):
        self.names, self.port, self.is_up, self.dead = names, port, True, set()
        self.restore()

    def cut(self, how):
        self.is_up = how != "route"
        for name in SITES if how == "names" else ():
            del self.names[name]

    def restore(self):
        self.is_up = True
        self.names |= {name: ["127.0.0.1"] for name in SITES}

    def checks(self, names=SITES, **keys):
        watches = {name[:4]: {"http": f"http://{name}:{self.port}/"} | keys for name in names}
        return [{"name": name, "watch": {"s": watch}, "when": "not s.up"} for name, watch in watches.items()]


@pytest.fixture
def line(monkeypatch, names, site):
    line, real = Line(names, site.server_port), asyncio.open_connection

    async def open_connection(host, port, **options):
        if port == line.port and not line.is_up:
            raise OSError(errno.ENETUNREACH, "Network is unreachable")
        return await real(host, port, **options)

    monkeypatch.setattr("bridge.probes.connection.is_public", lambda address: str(address) == "127.0.0.1")
    monkeypatch.setattr(asyncio, "open_connection", open_connection)
    return line


def kinds(home):
    return [kind for kind, _ in home.told()]


@pytest.mark.parametrize("how", ["route", "names"])
async def test_an_outage_is_one_message_and_the_home_is_still_watched(home, line, how):
    with socket.create_server(("127.0.0.2", 0)) as nas:
        own = {"name": "nas", "watch": {"s": {"tcp": f"127.0.0.2:{nas.getsockname()[1]}"}}, "when": "not s.up"}
        await home.watch(*line.checks(SITES[:3]), own)
        line.cut(how)
        await home.advance("90m")
        [(kind, message)] = home.told()
        assert kind == "failure" and "internet connection" in message and "blog.example" in message
        assert (home.status("blog"), home.status("nas")) == ("unknown", "ok")
        nas.shutdown(socket.SHUT_RDWR)
        await home.advance("1m")
        line.restore()
        await home.advance("5m")
    assert kinds(home) == ["failure", "alert", "recovery"] and home.status("blog") == "ok"


async def test_a_rare_probe_is_a_witness_at_once_and_is_sent_no_request(home, line, site):
    await home.watch(*line.checks(SITES[:1]), *line.checks(SITES[1:], every="1d"))
    site.requests.clear()
    line.cut("route")
    await home.advance("10m")
    line.restore()
    del line.names["blog.example"]
    await home.advance("10m")
    assert sorted(kinds(home)) == ["alert", "failure", "recovery"] and site.requests == []


async def test_a_brief_outage_is_not_told(home, line):
    await home.watch(*line.checks())
    line.cut("route")
    await home.advance("90s")
    line.restore()
    await home.advance("10m")
    assert home.told() == []


async def test_a_start_without_a_connection_is_one_message(home, line):
    line.cut("names")
    await home.watch(*line.checks())
    await home.advance("10m")
    assert kinds(home) == ["failure"]


async def test_sites_that_fail_one_after_another_are_each_down(home, line):
    await home.watch(*line.checks(SITES[:2]))
    for name in SITES[:2]:
        del line.names[name]
        await home.advance("5m")
    assert kinds(home) == ["alert", "alert"]


async def test_sites_that_answer_with_an_error_are_each_down(home, line, site):
    await home.watch(*line.checks(SITES[:2]))
    site.page("/", "Oops", status=502)
    await home.advance("5m")
    assert kinds(home) == ["alert", "alert"]


@pytest.mark.parametrize(("how", "told"), [("route", ["alert", "resolved"]), ("names", ["failure", "recovery"])])
async def test_the_owners_check_of_the_internet_speaks_instead_unless_only_dns_fails(home, line, how, told):
    watch = {"tcp": f"127.0.0.1:{line.port}", "internet": True, "every": "5m"}
    await home.watch(*line.checks(SITES[:3]), {"name": "internet", "watch": {"s": watch}, "when": "not s.up"})
    line.cut(how)
    await home.advance("12m")
    line.restore()
    await home.advance("10m")
    assert kinds(home) == told


async def test_an_address_that_changed_during_an_outage_is_told_soon_after_it(home, line, site):
    watch = {"ip": {"http": f"http://bank.example:{line.port}/", "field": "text", "every": "1h"}}
    await home.watch(*line.checks(SITES[:2]), {"name": "ip", "watch": watch, "when": "true", "tell": "each"})
    line.cut("route")
    await home.advance("61m")
    site.page("/", "192.0.2.7")
    line.restore()
    await home.advance("2m")
    assert [each["message"] for each in home.notifications()] == ['ip: ip is "192.0.2.7".']
