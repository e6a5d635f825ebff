import gzip
import ssl
from ipaddress import ip_address

import pytest
import trustme

from bridge.agent.tool import ToolError, ToolRefused
from bridge.agent.web import fetch as module
from bridge.agent.web.fetch import MAX_PAGE_BYTES, fetch
from tests.support.site import Site


@pytest.fixture
def site():
    with Site() as site:
        yield site


def named(host, port):
    return True


async def loopback(host):
    return [ip_address("127.0.0.1")]


async def test_follows_a_redirect_and_reads_the_declared_encoding(site):
    site.redirect("/old", "/new")
    site.page("/new", "<p>Grüße</p>".encode("latin-1"), "text/html; charset=iso-8859-1")
    assert await fetch(f"{site.url}/old", named) == "Grüße"


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "LOCALHOST", "2130706433", "127.1", "[::ffff:127.0.0.1]"])
async def test_a_wildcard_reaches_no_private_address_however_it_is_spelt(site, host):
    with pytest.raises(ToolRefused, match="private address"):
        await fetch(f"http://{host}:{site.server_port}/", lambda host, port: False)
    assert not site.requests


async def test_a_redirect_is_checked_like_the_first_url(site):
    site.redirect("/", f"http://other.example:{site.server_port}/inner")
    with pytest.raises(ToolRefused, match=r"other\.example is a private address"):
        await fetch(site.url, lambda host, port: host == "127.0.0.1", loopback)
    assert [path for path, _ in site.requests] == ["/"]


async def test_a_name_is_looked_up_once_for_a_request_and_again_after_a_redirect(site):
    """The name exists only in this resolver, so the request can have arrived only by the checked answer."""
    answers = [[ip_address("127.0.0.1")], []]

    async def changing(host):
        if answer := answers.pop(0):
            return answer
        raise ToolError("the second answer")

    site.redirect("/", "/again")
    with pytest.raises(ToolError, match="the second answer"):
        await fetch(f"http://town.example:{site.server_port}/", named, changing)
    assert [headers["Host"] for _, headers in site.requests] == [f"town.example:{site.server_port}"]


async def test_a_refused_host_is_not_even_looked_up():
    asked = []

    def refuse(host, port):
        raise ToolRefused(host)

    with pytest.raises(ToolRefused, match=r"^data\.other\.example$"):
        await fetch("http://town.example@data.other.example./", refuse, asked.append)
    assert not asked


async def test_the_certificate_must_fit_the_name_not_the_address(monkeypatch):
    authority, served, trusted = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), ssl.create_default_context()
    authority.issue_cert("town.example").configure_cert(served)
    authority.configure_trust(trusted)
    monkeypatch.setattr(module, "_trusted_certificates", lambda: trusted)
    with Site(served) as site:
        site.page("/", "Open")
        assert await fetch(f"https://town.example:{site.server_port}/", named, loopback) == "Open"
        with pytest.raises(ToolError, match="certificate"):
            await fetch(f"https://other.example:{site.server_port}/", named, loopback)


async def test_a_huge_page_is_cut_after_decompression(site):
    site.page("/", gzip.compress(b"a" * 10 * MAX_PAGE_BYTES), "text/plain", Content_Encoding="gzip")
    text = await fetch(site.url, named)
    assert text.startswith("[only the first")
    assert len(text) < 2 * MAX_PAGE_BYTES


@pytest.mark.parametrize(
    ("path", "cause"),
    [("/gone", "404"), ("/image", "image/png, not text"), ("/loop", "redirects more"), ("/file", "only URLs")],
)
async def test_what_is_no_page_says_why(site, tmp_path, path, cause):
    site.page("/image", b"\x89PNG", "image/png")
    site.redirect("/loop", "/loop")
    site.redirect("/file", (tmp_path / "notes.txt").as_uri())
    with pytest.raises(ToolError, match=cause):
        await fetch(site.url + path, named)


@pytest.mark.parametrize("link", ["", "town.example", "http://", "http://[::1", "http://a:99999/", "http://a\0/"])
async def test_what_is_no_url_says_so(link):
    with pytest.raises(ToolError, match="URL"):
        await fetch(link, named, None)
