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
