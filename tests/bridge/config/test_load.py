import textwrap
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridge.config import rules
from bridge.config.document import dump_yaml, read_yaml
from bridge.config.load import load_config
from bridge.config.mistakes import ConfigError


@pytest.fixture
def load(tmp_path):
    def load(text, **files):
        for name, content in (files | {"config": text}).items():
            data = content if isinstance(content, bytes) else textwrap.dedent(content).lstrip("\n").encode()
            (tmp_path / f"{name}.yaml").write_bytes(data)
        return load_config(tmp_path / "config.yaml")

    return load


@pytest.fixture
def mistakes(load):
    def mistakes(text, **files):
        with pytest.raises(ConfigError) as caught:
            load(text, **files)
        return [str(problem) for problem in caught.value.mistakes]

    return mistakes


def test_an_empty_file_gives_the_defaults(load, tmp_path):
    config = load("")
    assert (config.mqtt.url, config.data_dir, config.jobs) == ("embedded://127.0.0.1:1883", tmp_path / "data", {})


def test_all_mistakes_come_at_once_with_line_and_suggestion(mistakes):
    found = mistakes("""
        timezone: Europe/Berln
        mqqt: {}
        jobs:
          bins:
            schedule: "0 25 * * *"
            mesage: Hello
            priority: high
          Tea Time: {schedule: every 1h, message: a}
          ask: {schedule: 30m, prompt: b, model: big}
        concurrency: 2
        concurrency: 3
    """)
    expected = [
        ("config.yaml:1: timezone", "did you mean 'Europe/Berlin'"),
        ("config.yaml:2: mqqt", "did you mean 'mqtt'"),
        ("config.yaml:4: jobs.bins", "needs an action"),
        ("config.yaml:5: jobs.bins.schedule", "not a valid hour"),
        ("config.yaml:6: jobs.bins.mesage", "did you mean 'message'"),
        ("config.yaml:7: jobs.bins.priority", "low, normal, urgent"),
        ("config.yaml:8: jobs.Tea Time", "a-z"),
        ("config.yaml:9: jobs.ask.model", "no model 'big'"),
        ("config.yaml:9: jobs.ask.schedule", "write 'every 30m'"),
        ("config.yaml:11", "already set in line 10"),
    ]
    assert len(found) == len(expected), found
    for line, (place, cause) in zip(found, expected, strict=True):
        assert line.startswith(place)
        assert cause in line


def test_scalars_stay_as_typed_except_in_a_payload(load):
    jobs = load("""
        jobs:
          a: {schedule: every 1h, message: off, name: 0123, deliver: "sms:+4917"}
          b:
            schedule: every 1h
            publish: {topic: fan/set, payload: {state: OFF, level: 5, pin: 0123, at: 22:00, fade: true, n: "5"}}
          c: {schedule: every 1h, publish: {topic: fan/set, payload: 1.50}}
    """).jobs
    assert (jobs["a"].message, jobs["a"].name, jobs["a"].deliver) == ("off", "0123", ("sms:+4917",))
    expected = '{"state": "OFF", "level": 5, "pin": "0123", "at": "22:00", "fade": true, "n": "5"}'
    assert (jobs["b"].publish.payload, jobs["c"].publish.payload) == (expected, "1.50")


def test_tags(load, monkeypatch):
    monkeypatch.setenv("USER_NAME", "bridge")
    config = load(
        """
        mqtt:
          username: !env_var USER_NAME
          password: !secret password
        script_timeout: !env_var NOT_SET 2 minutes
        jobs: !include jobs.yaml
        """,
        secrets="password: 0123",
        jobs="bins: {schedule: '@daily', message: Bins}",
    )
    assert (config.mqtt.username, config.mqtt.password) == ("bridge", "0123")
    assert config.jobs["bins"].script_timeout == timedelta(minutes=2)


def test_a_mistake_in_an_included_file_names_that_file(mistakes):
    (found,) = mistakes("jobs: !include more.yaml", more="a:\n  message: x\n  schedule: soon")
    assert found.startswith("more.yaml:3: jobs.a.schedule")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("jobs:\n  a:\n    schedule: */5 * * * *", "put the value in quotes"),
        ("jobs:\n  a:\n    schedule: @daily", "put the value in quotes"),
        ("jobs:\n  a:\n    message: {{ x }}", "put the value in quotes"),
        ("jobs:\n  a:\n    message: Note: bins", "needs quotes"),
        ("jobs:\n  a:\n\tmessage: x", "not tabs"),
        ("\n\n```yaml\njobs:", "Markdown fence"),
        ("\ntimezone:\xa0UTC\njobs:", "non-breaking spaces"),
        ("jobs:\n  a:\n    schedule: “0 9 * * *”\n    message: x", "typographic quotes"),
        ("jobs:\n  a:\n    schedule: 01/02/2027 09:00\n    message: x", "year first"),
        ("\n\njobs: !include config.yaml", "includes itself"),
        ("\n\njobs: !include gone.yaml", "no file gone.yaml"),
        ("\n\nworkspace: !secret nothing", "secrets.yaml has no 'nothing'"),
        ("\n\nworkspace: !env_var NOT_SET", "NOT_SET is not set"),
        ("\n\nworkspace: !!python/object:os.system x", "the only tags"),
        ("\n\nnotify: {quiet_hours: 08:00-08:00}", "starts when it ends"),
        ("\n\nmqtt: {url: 'embedded://0.0.0.0:1883'}", "only on loopback"),
        ("\n\njobs: {dream: {schedule: '@daily', message: x}}", "reserved"),
        ("\n\njobs: {a: {schedule: '@daily', script: ../x.sh}}", "inside scripts_dir"),
        ("\n\njobs: {a: {schedule: '@daily', publish: {topic: 'a/#'}}}", "wildcard"),
        ("\n\njobs: {a: {schedule: '@daily', message: x, prompt: y}}", "one action"),
        ("\n\nx: " + "[" * 100_000, "nest"),
    ],
    ids=lambda value: value[-25:],
)
def test_typical_slips_are_named(mistakes, text, cause):
    (found,) = mistakes(text.encode())
    assert found.startswith("config.yaml:3")
    assert cause in found


def test_an_alias_bomb_is_refused(mistakes):
    bomb = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(20))
    assert "too large with its aliases" in mistakes(bomb)[0]


@pytest.mark.parametrize(
    ("text", "secrets"),
    [
        ("mqtt: {url: 'http://me:hunter2@host'}", ""),
        ('mqtt:\n  password: "hunter2\n  username: me', ""),
        ("mqtt:\n  password: *hunter2", ""),
        ("mqtt:\n  password: !hunter2", ""),
        ("mqtt: {username: me, password:hunter2}", ""),
        ("mqtt: {commands: !secret word}", "word: HUNTER2"),
        ("jobs: {a: {schedule: !secret word, message: x}}", "word: hunter2"),
        ("mqtt: {password: !secret word}", "word: hunter2: x"),
    ],
)
def test_no_mistake_shows_a_secret(mistakes, text, secrets):
    assert "hunter2" not in " ".join(mistakes(text, secrets=secrets)).lower()


CLEAN = "jobs:\n  bins:\n    schedule: 0 19 * * sun\n    message: |-\n      Müll\n      raus\n"


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        f"---\n{CLEAN}...\n".encode(),
        CLEAN.replace("sun", "SUN  ").rstrip().encode(),
    ],
)
def test_a_file_as_editors_save_it(load, saved):
    job = load(saved).jobs["bins"]
    assert (job.message, job.timing.plan) == ("Müll\nraus", load(CLEAN).jobs["bins"].timing.plan)


def test_another_encoding_is_named(mistakes):
    assert mistakes(CLEAN.encode("cp1252"))[0].startswith("config.yaml:5: is not plain UTF-8")


TEXT = st.text(st.characters(exclude_categories=["Cs"])) | st.sampled_from(["off", "0123", "1e3", "null", "5", "<<"])
SCALARS = TEXT | st.booleans() | st.none() | st.integers(-(10**20), 10**20) | st.floats(-1e20, 1e20)


@given(
    st.dictionaries(
        TEXT, st.recursive(SCALARS, lambda inner: st.lists(inner) | st.dictionaries(TEXT, inner), max_leaves=6)
    )
)
def test_a_payload_reads_back_as_it_was_written(payload):
    assert rules.data(read_yaml(dump_yaml(payload).encode(), "job")) == payload


@given(st.lists(st.sampled_from([*"[]{}:,-?&*!|>'\"# \n\t", "jobs", "a", "<<", "---", "schedule: "])).map("".join))
def test_any_text_is_a_document_or_a_config_error(text):
    try:
        document = read_yaml(text, "file")
    except ConfigError as error:
        assert error.mistakes[0].file == "file"
    else:
        assert document is None or isinstance(document, str | list | dict)


def test_a_tilde_that_names_no_user_is_part_of_the_path(load, tmp_path):
    assert load("workspace: ~workspace").workspace == tmp_path / "~workspace"
