import json
import logging
from functools import partial

import pytest

from bridge.config.load import load_config
from bridge.config.mistakes import ConfigError
from bridge.probes import schedule
from tests.support.model import call
from tests.support.site import Site

TOKEN = "bot12345:AAHdqTcvCH1vGWJxfSeofSAs0K5PALDsaw"


def check(**watch):
    return {"name": "it", "watch": {"it": watch}, "when": "not it.up"}


@pytest.mark.parametrize(
    ("watch", "mistake"),
    [
        ("http: example.org", "must be a URL with a host"),
        ("http: 'https://me:hunter22@exa mple.org'", "must be a URL such as"),
        ("http: 'http://192.168.1.300/'", "must be a URL such as"),
        ("http: 'http://nas:99999/'", "must be a URL"),
        ("tcp: nas.local", "must be a host and a port"),
        ("tcp: 'http://nas:80'", "must be a host and a port"),
        ("ping: 'nas:80'", "must be a host with no port"),
        ("ping: 192.168.1", "must be a host with no port"),
        ("ping: nas, field: status", "must be one of up, ms, error"),
        ("ping: nas, every: never", "duration"),
        ("ping: nas, timeout: 5m", "must be 1m or shorter"),
        ("ping: nas, ca: ca.pem", "goes only with 'http'"),
        ("host: cpu", "is not one of disk, memory"),
        ("host: memory, path: /", "goes only with 'host: disk'"),
        ("http: 'http://nas', body: hello", "needs a 'method'"),
        ("http: 'http://nas', field: certificate_days", "must start with https://"),
        ("http: 'http://nas', headers: {Content-Length: 1}", "which the probe sets itself"),
        ('http: "http://nas", headers: {A: "hunter22\\nB: 2"}', "must be one line"),
    ],
)
def test_a_mistake_names_its_line(home, watch, mistake):
    home.configure(
        f"heartbeat:\n  tasks:\n    - name: it\n      when: not it.up\n      watch:\n        it: {{{watch}}}"
    )
    with pytest.raises(ConfigError) as error:
        load_config(home.config_path)
    [found] = error.value.mistakes
    assert mistake in found.message and found.line == 6 and "hunter22" not in found.message


def test_a_rule_that_would_stay_ok_through_an_outage_is_a_mistake(home):
    home.configure("heartbeat: {tasks: [{name: it, when: not site, watch: {site: {ping: nas.local}}}]}")
    with pytest.raises(ConfigError, match=r"always true; write `not site\.up`"):
        load_config(home.config_path)


@pytest.mark.parametrize("watch", ["ping: '::1'", "tcp: '[::1]:22'", "http: 'HTTPS://Bücher.example./a b#top'"])
def test_addresses_as_people_type_them(home, watch):
    home.configure(f"heartbeat: {{tasks: [{{name: it, when: not it.up, watch: {{it: {{{watch}}}}}}}]}}")
    [task] = load_config(home.config_path).jobs["heartbeat"].heartbeat.tasks
    assert task.watch["it"].target.host in ("::1", "xn--bcher-kva.example")


async def test_secrets_are_sent_and_shown_nowhere(home, site, model, caplog):
    caplog.set_level(logging.DEBUG, "bridge")
    secrets = ["hush-path", "hush-password", "hush-query", "hush-header", "hush-body", "hush-app", TOKEN]
    site.page("/hush-path", "Down", status=500)
    site.page(f"/{TOKEN}", f"You sent hush-password, hush-query and hush-header to {TOKEN}.")
    model.always(call("report", checks=[{"check": "typed", "status": "ok"}]))
    home.write("secrets.yaml", f"url: {site.url}/hush-path")
    url = site.url.replace("//", "//me:hush-password@") + f"/{TOKEN}?api_key=hush-query&appid=hush-app"
    typed = {"http": url, "headers": {"X-Auth-Token": "hush-header"}}
    posted = {"http": site.url, "method": "POST", "body": "password=hush-body"}
    await home.start(f"""
        models: {{main: {json.dumps(model.config())}}}
        jobs: {{say: {{schedule: every 10m, watch: {{s: {json.dumps(typed)}}}, message: "{{{{ s.text }}}}"}}}}
        heartbeat:
          tasks:
            - {{name: tagged, watch: {{s: {{http: !secret url, field: text}}}}, when: "s == ''"}}
            - {{name: typed, watch: {{s: {json.dumps(typed)}}}, prompt: "Is it well?"}}
            - {{name: posted, watch: {{s: {json.dumps(posted)}}}, when: "not s.up"}}
    """)
    await home.advance("70m")
    shown = [
        await home.ask("value/list"),
        await home.ask("job/get", id="say"),
        await home.ask("job/get", id="heartbeat"),
    ]
    for request in ("get", "describe", "explain", "backtest", "chart"):
        shown += [await home.respond(f"check/{request}", id=name) for name in ("tagged", "typed", "posted")]
    shown += [home.features.checks.states(), home.posted, caplog.text, [each.text for each in model.requests]]
    await home.stop()
    stored = b"".join(path.read_bytes() for path in home.core.config.data_dir.glob("*.db*"))
    assert "You sent [secret], [secret] and [secret] to [secret]." in model.requests[0].text and stored
    assert [secret for secret in secrets if secret in str(shown) or secret.encode() in stored] == []
    sent = {(path, headers["X-Auth-Token"]) for path, headers in site.requests}
    assert sent == {("/hush-path", None), (f"/{TOKEN}?api_key=hush-query&appid=hush-app", "hush-header")}


@pytest.mark.parametrize(
    ("watch", "refusal"),
    [
        ({"http": "http://localhost/"}, "'localhost' is not in allow.web"),
        ({"tcp": "nas.local:22"}, "'nas.local:22' is not in allow.web"),
        ({"ping": "nas.local"}, "'nas.local' is not in allow.web"),
        ({"http": "http://nas.local:8080/", "method": "DELETE"}, "other than GET or HEAD"),
        ({"http": "http://nas.local:8080/", "headers": {"host": "other"}}, "a Host header"),
        ({"http": "http://nas.local:8080/", "every": "1s"}, "an `every` under 10s"),
        ({"host": "disk", "path": "/"}, "a `path`"),
    ],
)
async def test_a_request_cannot_add_what_allow_does_not_grant(home, watch, refusal):
    await home.start("allow: {web: ['nas.local:8080']}")
    assert refusal in str(await home.refusal("check/add", id="it", **check(**watch)))
    job = {"schedule": "manual", "watch": {"it": watch}, "message": "Hello"}
    assert "allow.web" in (error := str(await home.refusal("job/add", id="it", **job))) or "config.yaml" in error


async def test_a_probe_from_a_request_is_held_to_allow_also_where_the_owner_has_the_same(home, site):
    with Site() as inner:
        inner.page("/", "Private")
        site.redirect("/", inner.url)
        await home.watch(check(http=site.url), allow={"web": [f"127.0.0.1:{site.server_port}"]})
        await home.ask("check/add", id="asked", **check(http=site.url))
        await home.until(lambda: "allow.web" in str(home.features.checks.state_of("asked")))
    assert (home.status("it"), home.status("asked"), len(inner.requests)) == ("ok", "unknown", 1)


async def test_a_wildcard_grants_no_private_address(home, site):
    await home.start("allow: {web: ['*']}")
    await home.ask("check/add", id="it", **check(http=f"http://localhost:{site.server_port}"))
    await home.until(lambda: "private address" in str(home.features.checks.state_of("it")))
    assert site.requests == []


async def test_probes_beyond_the_rate_are_unknown_and_told_once(home, site, monkeypatch):
    monkeypatch.setattr(schedule, "MAX_A_MINUTE", 3)
    checks = [check(http=f"{site.url}/?{n}", every="30s") | {"name": f"n{n}"} for n in range(3)]
    await home.watch(*checks)
    await home.advance("5m")
    assert [home.status(f"n{n}") for n in range(3)] == ["ok", "unknown", "unknown"]
    assert {path for path, _ in site.requests} == {"/?0"}
    assert home.told() == [("failure", "Some probes are not made, since all together may run 3 times a minute.")]

    await home.reload(f"heartbeat: {json.dumps({'tasks': checks[2:]})}")
    await home.advance("5m")
    assert home.status("n2") == "ok" and home.told()[-1][0] == "recovery"


async def test_what_the_owner_adds_needs_no_allow_and_no_request_can_turn_it_to_other_use(home, site):
    with Site() as inner:
        inner.page("/", "Private")
        site.redirect("/", inner.url)
        await home.start("allow: {web: ['*']}")
        owner = partial(home.core.operations.call, by_owner=True)
        await owner("check/add", {"id": "it"} | check(http=site.url, every="5s"))
        await owner("check/add", {"id": "get"} | check(http=site.url))
        await owner(
            "job/add",
            {"id": "say", "schedule": "manual", "watch": {"s": {"http": site.url}}, "message": "{{ s.text }}"},
        )
        await home.restart()
        await home.ask("job/run", id="say")
    assert (home.status("it"), home.status("get"), home.told()[-1][1]) == ("ok", "ok", "Private")
    assert "only the owner" in await home.refusal("check/update", id="get", message="{{ it.text }}")
    assert "only the owner" in await home.refusal("job/update", id="say", message="{{ s.json }}")
