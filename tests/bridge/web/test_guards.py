import asyncio
import gc
import logging
import re

import h11
import httpx2
import pytest

from bridge.config.load import load_config
from bridge.config.mistakes import ConfigError
from bridge.config.settings import SUPERVISOR_VARIABLE
from bridge.util.http_server import MAX_HEAD_BYTES
from bridge.web.actions import ACTIONS
from bridge.web.guards import MAX_TRIES, MAX_TRIES_PER_ADDRESS
from bridge.web.site import MAX_BODY_BYTES, MAX_CONNECTIONS, VIEWS
from tests.support.brokers import PATIENCE
from tests.support.model import say
from tests.support.page import DEVICES
from tests.support.zigbee import LEAK, device

PASSWORD = "correct horse ü"
LOCKED = f"password: {PASSWORD}"
MARKUP = "<img src=x onerror=alert(1)>\"'{{ 7*7 }}"


async def is_muted(home):
    return (await home.ask("check/list"))["muted"]


async def connect(site, sent=b""):
    reader, writer = await asyncio.open_connection("127.0.0.1", site.port)
    writer.write(sent)
    return reader, writer


async def rest_of(reader, writer):
    try:
        return await asyncio.wait_for(reader.read(), PATIENCE)
    except ConnectionError:
        return b""
    finally:
        writer.close()


@pytest.mark.parametrize(
    ("web", "said"),
    [
        ("{host: 0.0.0.0}", "web.host: needs 'password'"),
        ("{host: '::'}", "web.host: needs 'password'"),
        ("{allowed_hosts: home.example.org}", "web.allowed_hosts: needs 'password'"),
        ("{host: 'http://pi', password: x}", "is not an address of this machine"),
        ("{allowed_hosts: 'pi:80', password: x}", "a host name, with no port"),
        ("{port: 0}", "must be from 1"),
    ],
)
def test_a_wrong_section_is_explained(tmp_path, web, said):
    (tmp_path / "config.yaml").write_text(f"web: {web}")
    with pytest.raises(ConfigError, match=said):
        load_config(tmp_path / "config.yaml")


async def test_nothing_is_shown_or_done_without_the_password(site, home):
    await site.start_home(LOCKED)
    for name in VIEWS:
        answer = await site.get(f"/{name}?id=freezer")
        assert (answer.status, "Sign in" in answer.text, "Freezer" in answer.text) == (401, True, False)
    for name in ACTIONS:
        assert (await site.post(f"/{name}", id="freezer")).status == 401
    for cookie in ("9999999999.abc", ".", "x", "9" * 5000):
        assert (await site.get(cookie=f"heartbeat2mqtt_{site.port}={cookie}")).status == 401
    assert not await is_muted(home)
    signed_in = await site.post("/sign-in", password=PASSWORD)
    assert re.search("HttpOnly.*SameSite=lax", signed_in.headers["set-cookie"])
    assert "All is well" in (await site.get()).text


async def test_a_session_outlives_a_restart_but_not_a_new_password_or_its_month(site, home):
    await site.start(web=LOCKED)
    await site.post("/sign-in", password=PASSWORD)
    await home.restart()
    assert (await site.get()).status == 200
    await home.reload(site.config("password: another one"))
    assert (await site.get()).status == 401
    await site.post("/sign-in", password="another one")
    assert (await site.get()).status == 200
    await home.restart(down_for="31d")
    assert (await site.get()).status == 401


async def test_signing_in_leads_to_the_view_that_was_asked_for_and_to_no_other_site(site):
    await site.start_home(LOCKED)
    assert 'name="next" value="check?id=freezer"' in (await site.get("/check?id=freezer")).html
    wrong = await site.post("/sign-in", password="a guess", next="check?id=freezer")
    assert 'name="next" value="check?id=freezer"' in wrong.html
    assert (await site.get("/sign-in")).headers["location"] == "./"
    for wanted in ("check?id=freezer", "//other.example", "http://other.example/check", "mute", "check?\r\nx: y"):
        answer = await site.post("/sign-in", password=PASSWORD, next=wanted)
        assert answer.headers["location"] == (wanted if "freezer" in wanted else "./")


async def test_a_cookie_is_refused_after_signing_out_and_other_browsers_stay_signed_in(site, home):
    await site.start(web=LOCKED)
    other, own = [(await site.post("/sign-in", password=PASSWORD)).headers["set-cookie"].split(";")[0] for _ in "ab"]
    await site.post("/sign-out")
    await home.restart()
    assert [(await site.get(cookie=cookie)).status for cookie in (own, other)] == [401, 200]


async def test_tries_are_limited_for_each_address_and_for_all(site, home, caplog):
    async def try_from(number, password):
        options = {"data": {"password": password}, "headers": {"origin": site.url}}
        return (await site.send("POST", "/sign-in", f"127.0.0.{number}", **options)).status

    caplog.set_level(logging.INFO, "bridge")
    await site.start(web=LOCKED)
    assert {await try_from(2, "a guess") for _ in range(MAX_TRIES_PER_ADDRESS)} == {401}
    assert (await try_from(2, PASSWORD), await try_from(3, PASSWORD)) == (429, 303)
    assert {await try_from(10 + each, "a guess") for each in range(MAX_TRIES - MAX_TRIES_PER_ADDRESS)} == {401}
    assert await try_from(3, PASSWORD) == 429
    assert (await site.get()).status == 200, "whoever is signed in stays so"
    await home.advance("5m")
    assert await try_from(2, PASSWORD) == 303
    assert "from 127.0.0.2" in caplog.text
    assert "a guess" not in caplog.text
    assert home.core.redact(f"is {PASSWORD}") == "is [secret]"


async def test_the_host_header_must_be_ours(site, home):
    async def served(*hosts):
        return [host for host in hosts if (await site.get("/page.css", host=host)).status == 200]

    ours = ["localhost:80", "127.0.0.1", "[::1]:8099", "LOCALHOST."]
    others = ["other.example", "127.0.0.1.other.example", "localhost@other.example", "localhost:80:80", ""]
    further = ["192.0.2.1:8099", "home.example.org"]
    await site.start()
    assert await served(*ours, *others, *further) == ours
    await home.reload(site.config(f"{LOCKED}, allowed_hosts: Home.example.org"))
    assert await served(*ours, *others, *further) == ours + further


async def test_nothing_changes_by_get_or_from_another_origin(site, home):
    await site.start()
    for name in ACTIONS:
        assert (await site.get(f"/{name}?for=1h")).status == 405
    for headers in (
        {},
        {"origin": "null"},
        {"origin": "http://other.example"},
        {"origin": "http://127.0.0.1:1"},
        {"origin": "http://other.example", "x-forwarded-host": "other.example"},
        {"origin": site.url, "sec-fetch-site": "same-site"},
    ):
        assert (await site.post("/mute", headers)).status == 403
    assert not await is_muted(home)
    assert (await site.post("/mute")).status == 303
    assert await is_muted(home)


async def test_a_form_gives_its_request_only_the_keys_that_it_is_meant_to(site, home):
    await site.start()
    await site.post("/remind", message="Tea", schedule="in 5m", script="x.sh", id="other", keep="true")
    [job] = (await home.ask("job/list"))["jobs"]
    assert (await home.ask("job/get", id=job["id"]))["definition"].keys() == {"message", "schedule"}


async def test_names_and_words_stay_text_under_a_policy_with_no_inline_script(site, home):
    await site.start_home()
    await home.publish("z/bridge/devices", [*DEVICES, device(9, MARKUP, LEAK)], retain=True)
    await home.until(lambda: len(list(home.features.devices.inventory)) > len(DEVICES))
    await home.publish(f"z/{MARKUP}", {"water_leak": True})
    await home.ask("job/add", name=MARKUP, message="Tea", schedule="in 5m")
    await home.advance("2m")
    for path in (
        "/",
        "/devices",
        "/jobs",
        "/lately",
        "/recipe?id=leak",
        "/recipe?id=above",
        "/check?id=leak",
        "/check-chart?id=leak",
        f"/check?id={MARKUP}",
    ):
        answer = await site.get(path)
        assert MARKUP in answer.text, path
        assert "<img src=x" not in answer.html
        assert not re.search(r"<script(?! src=)|<style| style=|(src|href)=\"(/|http)", answer.html)
        policy = answer.headers["content-security-policy"]
        assert "default-src 'none'; script-src 'self';" in policy
        assert "frame-ancestors 'none'" in policy


async def test_a_models_words_stay_text(site, home, model):
    model.always(say(MARKUP))
    await site.start(f"models: {{main: {model.config()}}}\njobs: {{ask: {{schedule: manual, prompt: Hello}}}}")
    await site.post("/run-job", id="ask")
    await home.until(lambda: home.results("ask"))
    answer = await site.get("/jobs")
    assert MARKUP in answer.text
    assert "<img src=x" not in answer.html
    assert re.search(r"Today: \d+ tokens in 1 call", answer.text)


async def test_no_page_shows_a_secret(site, home):
    secret = "hunter2<&>hunter2"
    home.write("secrets.yaml", f"word: '{secret}'")
    tasks = "[{name: door, watch: {door: home/door}, when: door != 'shut', prompt: null, message: !secret word}]"
    await site.start(f"heartbeat: {{tasks: {tasks}}}\njobs: {{a: {{schedule: manual, message: !secret word}}}}")
    await home.publish("home/door", secret)
    await home.advance("2m")
    await site.post("/run-job", id="a")
    answers = [await site.get(f"/{name}?id=door") for name in VIEWS]
    answers += [await site.post("/remind", message="x", schedule=secret), await site.post("/ack", id=secret)]
    assert "[secret]" in answers[0].text
    assert not [answer.text for answer in answers if "hunter2" in answer.html.lower()]


async def test_a_request_has_a_limit_of_size(site, home):
    await site.start()
    head = "POST /mute HTTP/1.1\r\nHost: localhost\r\nOrigin: http://localhost\r\n"
    for more, status in (
        (f"Content-Length: {MAX_BODY_BYTES + 1}\r\n\r\n", b"413"),
        ("Transfer-Encoding: chunked\r\n\r\n", b"411"),
        ("Content-Length: x\r\n\r\n", b"400"),
    ):
        assert (await rest_of(*await connect(site, (head + more).encode()))).split()[1] == status
    long_head = f"{head}X: {'x' * 2 * MAX_HEAD_BYTES}\r\n\r\n".encode()
    assert b"303" not in await rest_of(*await connect(site, long_head))
    assert not await is_muted(home)


async def test_slow_clients_are_dropped_and_lock_nobody_out(site, home):
    await site.start_home()
    half_sent = b"POST /mute HTTP/1.1\r\nHost: localhost\r\nOrigin: http://localhost\r\nContent-Length: 9\r\n\r\nfor=1"
    slow = [await connect(site, (b"", b"GET / HT", half_sent)[each % 3]) for each in range(2 * MAX_CONNECTIONS)]
    await home.publish("z/Kitchen sink", {"water_leak": True})
    assert "Water at Kitchen sink!" in (await site.get()).text
    assert {await rest_of(*each) for each in slow[:MAX_CONNECTIONS]} == {b""}
    assert not slow[-1][0].at_eof()
    await home.advance("15s")
    assert {await rest_of(*each) for each in slow[MAX_CONNECTIONS:]} == {b""}
    assert not await is_muted(home)


async def test_a_closed_connection_is_freed_without_a_garbage_collection(site, home):
    def count():
        return sum(type(each) is h11.Connection for each in gc.get_objects())

    await site.start()
    gc.disable()
    try:
        before = count()
        slow = [await connect(site, b"GET / HT") for _ in range(MAX_CONNECTIONS + 1)]
        await rest_of(*slow[0])  # it has given way to the last one
        await home.settle()
        assert count() > before
        await home.advance("15s")
        for each in slow[1:]:
            await rest_of(*each)
        assert count() == before
    finally:
        gc.enable()


async def test_a_connection_carries_one_request(site):
    await site.start()
    answer = await rest_of(*await connect(site, b"GET /icon.svg HTTP/1.1\r\nHost: localhost\r\n\r\n" * 3))
    assert answer.count(b"200 OK") == 1


async def test_ingress_serves_the_supervisor_alone_with_no_password(site, home, monkeypatch):
    monkeypatch.setenv(SUPERVISOR_VARIABLE, "127.0.0.2")
    await site.start(web=LOCKED)
    headers = {"host": "inner:8099", "x-forwarded-host": "hass.example:8123", "x-ingress-path": "/api/hassio_ingress/t"}
    answer = await site.send("GET", "/", "127.0.0.2", headers=headers)
    assert (answer.status, "frame-ancestors 'self'" in answer.headers["content-security-policy"]) == (200, True)
    with pytest.raises(httpx2.TransportError):
        await site.send("GET", "/", headers=headers | {"x-forwarded-for": "127.0.0.2"})
    for origin, status in (("http://other.example", 403), ("http://hass.example:8123", 303)):
        assert (await site.send("POST", "/mute", "127.0.0.2", headers=headers | {"origin": origin})).status == status
