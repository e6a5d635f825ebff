import asyncio
import gzip
import json
import ssl
from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta

import pytest
import trustme

from bridge.probes.http import Request
from heartbeat.kinds.probe import HttpWatch
from tests.support.model import call
from tests.support.site import Site

MIB = 1024 * 1024


@asynccontextmanager
async def serving(answer):
    """Yields the URL of a server that hands each request's head to `answer`."""

    async def handle(reader, writer):
        try:
            await answer(await reader.readuntil(b"\r\n\r\n"), reader, writer)
        except ConnectionError:
            pass
        finally:
            writer.close()

    async with await asyncio.start_server(handle, "127.0.0.1") as server:
        yield f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"


def secure_site(home, days):
    authority, context, now = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH), datetime.now(UTC)
    times = {"not_before": now - timedelta(days=90), "not_after": now + timedelta(days=days, hours=12)}
    authority.issue_cert("localhost", **times).configure_cert(context)
    home.write("ca.pem", authority.cert_pem.bytes())
    site = Site(context)
    site.page("/", "Hello")
    site.url = f"https://localhost:{site.server_port}"
    return site


async def test_a_site_goes_down_and_comes_back_with_a_history_and_a_backtest(home, site):
    site.page("/", "<p>Welcome</p>" * 500)
    rule = {"when": "not site.up or 'Welcome' not in site.text", "for": "2m", "message": "Down: {{ site.error }}."}
    await home.watch({"name": "site", "watch": {"site": {"http": site.url}}} | rule)
    await home.advance("150s")
    assert (home.status("site"), len(site.requests)) == ("ok", 3)

    site.page("/", "Oops", status=503)
    await home.advance("2m")
    assert home.told() == []
    await home.advance("1m")
    assert home.told() == [("alert", "Down: it answered with the status 503.")]

    site.page("/", "<p>Welcome</p>")
    await home.advance("4m")
    assert [kind for kind, _ in home.told()] == ["alert", "resolved"]
    [replayed] = (await home.ask("check/backtest", id="site", since="1h"))["checks"]
    assert len(replayed["alerts"]) == 1
    assert "503" in str(await home.ask("check/explain", id="site", at="2027-01-11T12:05:30+01:00"))
    assert await home.ask("check/chart", id="site")


async def test_a_long_page_leaves_the_other_fields_in_the_history(home, site):
    site.page("/", "Sorry. " * 1000, "text/plain")
    await home.watch(
        {"name": "site", "watch": {"site": {"http": site.url}}, "when": "site.up", "message": "{{ site.text }}"}
    )
    await home.advance("3m")
    [replayed] = (await home.ask("check/backtest", id="site", since="1h"))["checks"]
    assert len(replayed["alerts"]) == 1


async def test_the_body_is_kept_only_for_a_check_that_reads_it(home, site):
    site.page("/", json.dumps({"status": "ok", "queue": [3]}), "application/json")
    assert (await home.probe(http=site.url)).keys() == {"up", "status", "ms", "error"}
    assert (await home.probe("it.json.status != 'ok'", http=site.url))["json"] == {"status": "ok", "queue": [3]}
    assert await home.probe("it > 5", http=site.url, field="json.queue.0") == 3


@pytest.mark.parametrize(
    ("body", "kind", "headers", "text"),
    [
        ("<script>nonce = 1</script><p>Open  today</p>", "text/html", {}, "Open today"),
        ("Grüße\n".encode("latin-1"), "text/plain; charset=ISO-8859-1", {}, "Grüße"),
        ("Grüße", "text/plain; charset=nonsense", {}, "Grüße"),
        (gzip.compress(b"packed"), "text/plain", {"Content_Encoding": "gzip"}, "packed"),
    ],
    ids=["html", "latin-1", "unknown charset", "gzip"],
)
async def test_text_is_what_a_reader_sees(home, site, body, kind, headers, text):
    site.page("/", body, kind, **headers)
    assert await home.probe("it == ''", http=site.url, field="text") == text


async def test_the_method_the_headers_the_body_and_a_login_are_sent(home):
    seen = []

    async def answer(head, reader, writer):
        seen.append((head.decode().lower(), await reader.readexactly(8)))
        writer.write(b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n")

    async with serving(answer) as url:
        keys = {"method": "POST", "body": '{"a": 1}', "headers": {"X-Room": "attic"}}
        assert (await home.probe(http=url.replace("//", "//me:p%40ss@") + "/a b/ü?x=1", **keys))["up"]
    [(head, body)] = seen
    assert head.startswith("post /a%20b/%c3%bc?x=1 http/1.1") and body == b'{"a": 1}'
    lines = {"x-room: attic", "content-type: application/json", "authorization: basic bwu6cebzcw=="}
    assert lines <= {*head.splitlines()}


@pytest.mark.parametrize(
    ("sent", "error"),
    [
        (b"", "its answer was cut off, or was not HTTP"),
        (b"SSH-2.0-OpenSSH\r\n\r\n", "its answer was cut off, or was not HTTP"),
        (b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nhalf", "its answer was cut off, or was not HTTP"),
        (b"HTTP/1.1 302 Found\r\nLocation: /\r\n\r\n", "it redirects more than 5 times"),
        (b"HTTP/1.1 302 Found\r\nLocation: mailto:me\r\n\r\n", "it redirects to something that is no URL"),
    ],
)
async def test_a_bad_answer_is_down_and_not_missing(home, sent, error):
    async def answer(head, reader, writer):
        writer.write(sent)

    async with serving(answer) as url:
        assert await home.probe(http=url) == {"up": False, "error": error}


async def test_one_deadline_covers_an_answer_that_trickles(home):
    async def answer(head, reader, writer):
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        while True:
            writer.write(b".")
            await writer.drain()
            await asyncio.sleep(0.05)

    async with serving(answer) as url:
        assert (await home.probe(http=url, timeout="1s"))["error"].startswith("it did not answer within 1")


async def test_an_endless_body_is_read_up_to_the_limit(home):
    async def answer(head, reader, writer):
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        while True:
            writer.write(b"x" * 65536)
            await writer.drain()

    async with serving(answer) as url:
        assert (await home.probe(http=url))["up"]


async def test_the_limit_also_holds_after_decompression(home, site):
    site.page("/", gzip.compress(b"start" + b" " * MIB + b"beyond"), "text/plain", Content_Encoding="gzip")
    assert await home.probe("it == ''", http=site.url, field="text") == "start"


async def test_headers_follow_a_redirect_only_within_their_host(home, site):
    with Site() as other:
        other.page("/", "Here")
        site.redirect("/", "/moved")
        site.redirect("/moved", other.url)
        assert (await home.probe(http=site.url.replace("//", "//me:word@"), headers={"X-Room": "attic"}))["up"]
    sent = [(headers["X-Room"], "Authorization" in headers) for _, headers in site.requests + other.requests]
    assert sent == [("attic", True), ("attic", True), (None, False)]


@pytest.mark.parametrize(
    ("url", "location", "is_kept"),
    [
        ("http://a.test/", "https://a.test/", True),
        ("https://a.test/", "http://a.test/", False),
        ("https://a.test/", "http://a.test:443/", False),
        ("https://a.test/", "//b.a.test/", False),
    ],
)
def test_a_body_is_sent_again_only_where_the_headers_are(url, location, is_kept):
    request = Request.of(HttpWatch(http=url, method="post", body="b", headers=(("A", "1"),))).redirected(307, location)
    assert request[2:] == (("POST", {"a": "1"}, b"b") if is_kept else ("GET", {}, b""))


async def test_a_certificate_is_verified_and_its_days_are_counted(home):
    with secure_site(home, days=20) as site:
        value = await home.probe(http=site.url, ca="ca.pem")
        assert (value["up"], value["certificate_days"]) == (True, 20)
        assert (await home.probe(http=site.url))["error"].startswith("its certificate was refused: unable to get local")
        by_address = site.url.replace("localhost", "127.0.0.1")
        assert (await home.probe(http=by_address, ca="ca.pem"))["error"].endswith("refused: ip address mismatch")
        assert len(site.requests) == 1
        assert await home.probe("it < 14", http=site.url, verify=False, field="certificate_days") == 20
        assert "lost.pem, is not a file of PEM certificates" in await home.probe(http=site.url, ca="lost.pem")
        await home.advance("1s")  # the state from before the restart stands until the check's first look
        assert home.status("it") == "unknown"


async def test_a_certificate_that_has_run_out_still_has_its_days(home):
    with secure_site(home, days=-3) as site:
        value = await home.probe("it.certificate_days < 14", http=site.url, ca="ca.pem")
    error = "its certificate was refused: certificate has expired"
    assert (value, site.requests) == ({"up": False, "error": error, "certificate_days": -3}, [])
    assert home.status("it") == "alert"


async def test_an_outage_is_no_change_of_a_page(home, site):
    watch = {"page": {"http": site.url, "field": "text"}}
    await home.watch({"name": "page", "watch": watch, "when": "true", "tell": "each", "message": "Now: {{ page }}"})
    for body, status in [("Welcome", 200), ("Oops", 500), ("Welcome", 200), ("Sold out", 200), ("Sold out", 200)]:
        site.page("/", body, status=status)
        await home.advance("1m")
    await home.restart(down_for="1h")
    assert [each["message"] for each in home.notifications()] == ["Now: Sold out"]
    [replayed] = (await home.ask("check/backtest", id="page", since="2h"))["checks"]
    assert replayed["notifications"] == 1


@pytest.mark.parametrize("field", [{}, {"field": "text"}])
async def test_a_page_costs_tokens_only_when_it_changes(home, site, model, field):
    model.always(call("report", checks=[{"check": "shop", "status": "ok"}]))
    check = {"name": "shop", "watch": {"page": {"http": site.url, "every": "10m"} | field}, "prompt": "Is it in stock?"}
    await home.watch(check, models={"main": model.config()})
    await home.advance("2h")
    assert len(model.requests) == 1

    site.page("/", "<p>In stock</p>")
    await home.advance("2h")
    assert len(model.requests) == 2 and "In stock" in model.requests[-1].text


async def test_a_small_model_sees_what_has_changed_in_the_middle_of_a_long_page(home, site, model):
    model.always(call("report", checks=[{"check": "shop", "status": "ok"}]))
    check = {"name": "shop", "watch": {"page": {"http": site.url, "every": "10m"}}, "prompt": "Is it in stock?"}
    rows = [f"<p>Article {number}</p><p>Sold out</p>" for number in range(3000)]
    site.page("/", "".join(rows))
    await home.watch(check, models={"main": model.config() | {"context": 4096}})
    await home.advance("1h")
    rows[1000], rows[2000] = "<p>Article 1000</p><p>In stock</p>", "<p>Article 2000</p>"
    site.page("/", "".join(rows))
    await home.advance("1h")
    assert '["Article 1000", "In stock", "Article 1001", "Article 2000", "Article 2001"]' in model.requests[-1].text


async def test_a_page_that_has_changed_while_the_bridge_was_stopped_is_told(home, site):
    watch = {"page": {"http": site.url, "field": "text"}}
    await home.watch({"name": "page", "watch": watch, "when": "true", "tell": "each", "message": "Now: {{ page }}"})
    site.page("/", "Sold out")
    await home.restart(down_for="1h")
    await home.advance("2m")
    assert [each["message"] for each in home.notifications()] == ["Now: Sold out"]


async def test_a_rare_probe_that_got_no_answer_is_tried_again_soon(home, site, names):
    await home.probe(http=f"http://nas.local:{site.server_port}/", every="6h")
    names["nas.local"] = ["127.0.0.1"]
    await home.advance("1h")
    assert (home.status("it"), len(site.requests)) == ("ok", 1)


async def test_an_unforeseen_error_is_unknown_and_does_not_end_the_bridge(home, site, monkeypatch):
    monkeypatch.setattr(Request, "send", lambda request, parser: int(request.url))
    assert await home.probe(http=site.url) == f"{site.url} cannot be probed: it failed with ValueError"
