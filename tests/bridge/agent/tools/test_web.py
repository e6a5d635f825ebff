import json
from urllib.parse import parse_qs, urlsplit

import pytest

from bridge.config.permissions import Refused, check_host
from tests.support.model import call, calls
from tests.support.site import Site


@pytest.fixture
def site():
    with Site() as site:
        yield site


@pytest.mark.parametrize(
    ("entry", "host", "named"),
    [
        ("*", "a.example", False),
        ("*.example.org", "a.b.example.org", False),
        ("*.example.org", "*.example.org", False),
        ("https://NAS.local/", "nas.local", True),
        ("bücher.example", "xn--bcher-kva.example", True),
        ("nas.local:80", "nas.local", True),
        ("::1", "::1", True),
    ],
)
def test_entries_as_people_type_them(entry, host, named):
    assert check_host([entry], host, 80) is named


@pytest.mark.parametrize("host", ["example.org", "notexample.org", "a.example.org.other.example", "nas", "town"])
def test_an_entry_grants_no_more_than_it_says(host):
    with pytest.raises(Refused):
        check_host(["*.example.org", "nas:8080", "https://town/only/this/page"], host, 80)


async def test_a_named_host_is_read_and_cannot_redirect_to_another(house, site):
    with Site() as inner:
        site.page("/", "<h1>Bins</h1><script>x()</script><p>Paper on Monday.</p>")
        site.redirect("/name", f"http://localhost:{inner.server_port}/")
        site.redirect("/port", inner.url)
        await house.start(allow={"web": ["*", f"127.0.0.1:{site.server_port}"]})
        fetches = calls(*(call("web_fetch", url=site.url + path) for path in ("/", "/name", "/port")))
        result = await house.run(fetches, "Paper.")
    assert house.outputs[0] == "# Bins\nPaper on Monday."
    assert ["private address" in each["reason"] for each in result["refused"]] == [True, True]
    assert not inner.requests


async def test_searxng_gets_the_query_as_text(house, site):
    found = [{"title": f"Bins {n}", "url": f"https://town.example/{n}", "content": "On Monday"} for n in range(9)]
    site.page("/search", json.dumps({"results": found}), "application/json")
    await house.start(search={"url": site.url, "results": 2})
    await house.run(call("web_search", query="bins&format=html #1"), "Monday.")
    assert parse_qs(urlsplit(site.requests[0][0]).query) == {"q": ["bins&format=html #1"], "format": ["json"]}
    assert house.outputs[0].split("\n\n") == [f"Bins {n}\nhttps://town.example/{n}\nOn Monday" for n in range(2)]


async def test_brave_gets_its_key_and_its_markup_is_removed(house, site):
    found = [{"title": "Bins", "url": "https://town.example/", "description": "On <strong>Monday</strong>&#x27;s"}]
    site.page("/", json.dumps({"web": {"results": found}}), "application/json")
    await house.start(search={"provider": "brave", "url": site.url, "api_key": "swordfish"})
    await house.run(call("web_search", query="bins"), "Monday.")
    assert site.requests[0][1]["X-Subscription-Token"] == "swordfish"
    assert house.outputs == ["Bins\nhttps://town.example/\nOn Monday's"]


async def test_a_search_that_fails_says_what_to_fix(house, site):
    await house.start(search={"url": site.url})
    for status, body, cause in [
        (403, "", "search.formats"),
        (200, "<html>", "not answer with JSON"),
        (200, "[]", "not answer with search results"),
        (200, '{"results": [], "unresponsive_engines": [["a", "timeout"]]}', "did not answer"),
    ]:
        site.page("/search", body, status=status)
        assert cause in (await house.run(call("web_search", query="bins"), "Nothing."))["error"]


@pytest.mark.parametrize(
    ("entry", "host", "wanted"), [("nas:8080", "nas", "nas:81"), ("[::1]:8080", "::1", "[::1]:81")]
)
def test_a_refusal_for_the_port_names_only_that_port(entry, host, wanted):
    with pytest.raises(Refused) as refused:
        check_host([entry], host, 81)
    assert str(refused.value).endswith(f'allow: {{web: ["{wanted}"]}}')
    assert check_host([wanted], host, 81)
