import pytest

from tests.support.receivers import Receiver


async def test_it_is_fetched_only_while_all_is_well(home):
    with Receiver() as site:
        await home.start(f"watchdog: {{url: '{site.url}/ping/abc'}}")
        await home.until(lambda: site.requests and home.clock._timers)
        home.core.problems.report("source", "It is down.", grace=True)
        await home.advance("10m")
        await home.flush()
        assert len(site.requests) == 1
        home.core.problems.clear("source")
        await home.advance("1m")
        await home.until(lambda: len(site.requests) > 1)
        assert site.requests[-1].path == "/ping/abc"


async def test_a_failing_fetch_is_logged_once_without_its_address(home, caplog):
    with Receiver() as site:
        site.status = 404
        url = f"{site.url}/ping/abc"
        await home.start(f"watchdog: {{url: '{url}'}}")
        for count in (1, 2, 3):
            await home.until(lambda count=count: len(site.requests) >= count)
            await home.advance("1m")
        assert "404" in (await home.ask("bridge/problems"))["watchdog_error"]
    assert caplog.text.count("could not be fetched") == 1
    assert home.core.redact(url) == "[secret]"


@pytest.mark.parametrize("answer", ["OK (not found)", "OK (rate limited)"])
async def test_a_fetch_that_healthchecks_did_not_count_is_an_error(home, caplog, answer):
    with Receiver() as site:
        site.body = answer.encode()
        await home.start(f"watchdog: {{url: '{site.url}/ping/abc'}}")
        await home.until(lambda: "could not be fetched" in caplog.text)
        assert answer in (await home.ask("bridge/problems"))["watchdog_error"]


async def test_by_default_it_is_fetched_twice_in_the_minute_that_uptime_kuma_allows(home):
    with Receiver() as site:
        await home.start(f"watchdog: {{url: '{site.url}/api/push/abc'}}")
        await home.until(lambda: site.requests)
        await home.advance("30s")
        await home.until(lambda: len(site.requests) == 2)
