import pytest

from bridge.channels.diagnose import TEST_MESSAGE, diagnose, url_warnings
from bridge.config.load import load_config
from bridge.config.mistakes import ConfigError
from tests.support.receivers import HANG


@pytest.fixture
def config(tmp_path):
    def load(entry, more=""):
        (tmp_path / "config.yaml").write_text(f"channels:\n  c: {entry}\n{more}")
        return load_config(tmp_path / "config.yaml")

    return load


@pytest.mark.parametrize("entry", ["{webhook: 'http://HOST'}", "{url: 'json://HOST'}"])
async def test_it_sends_only_when_asked(config, receiver, entry):
    loaded = config(entry.replace("HOST", receiver.address))
    [finding] = await diagnose(loaded, send_test=False)
    assert (finding.status, receiver.requests) == ("ok", [])
    [finding] = await diagnose(loaded, send_test=True)
    assert (finding.status, receiver.taken()) == ("ok", [TEST_MESSAGE])


async def test_a_test_needs_a_recipient_and_takes_that_of_a_job(config, receiver):
    entry = f"{{url: 'json://{receiver.address}/{{to}}'}}"
    [finding] = await diagnose(config(entry), send_test=True)
    assert (finding.status, receiver.requests) == ("warning", [])
    await diagnose(config(entry, "jobs: {a: {schedule: '@daily', message: x, deliver: 'c:ann'}}"), send_test=True)
    assert [request.path for request in receiver.requests] == ["/ann"]


async def test_it_warns_of_a_recipient_that_the_url_has_no_place_for(config):
    [finding] = await diagnose(config("{url: 'json://127.0.0.1/x', to: ann}"), send_test=False)
    assert (finding.status, "{to}" in finding.fix) == ("warning", True)


async def test_it_tries_the_bluebubbles_password(config, receiver):
    receiver.status = 401
    [finding] = await diagnose(config(f"{{bluebubbles: '{receiver.url}', password: wrong}}"), send_test=False)
    assert (finding.status, "password" in finding.fix) == ("error", True)
    assert receiver.requests[0].path == "/api/v1/ping?password=wrong"


async def test_a_channel_that_hangs_is_an_error(config, receiver):
    receiver.status = HANG
    [finding] = await diagnose(config(f"{{webhook: '{receiver.url}', timeout: 1s}}"), send_test=True)
    assert (finding.status, "answer" in finding.message) == ("error", True)


@pytest.mark.parametrize("url", ["telegramm://123:sesame99/5", "tgram://sesame99/{to}", "twilio://sesame99@x/{to}"])
async def test_a_url_that_apprise_cannot_use_is_reported_without_its_token(config, url):
    loaded = config(f"{{url: '{url}'}}")
    [finding], [warning] = await diagnose(loaded, send_test=False), url_warnings(loaded)
    assert finding.status == "error"
    assert "sesame" not in finding.message + warning


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ("{url: sesame99}", "must be one URL"),
        ("{url: 'ntfy://sesame99@{to}/x'}", "no recipient chooses the server"),
        ("{webhook: 'http://a{to}/sesame99'}", "no recipient chooses the server"),
        ("{url: 'json://h/sesame99?{to}=1'}", "only as a value"),
        ("{url: 'json://h/sesame99/{{ to }}'}", "exactly as {to}"),
        ("{url: 'json://h/sesame99', webhook: 'http://h'}", "make two channels"),
        ("{webhook: 'ftp://h/sesame99'}", "http://"),
        ("{webhook: 'http://h', token: Bearer sesame99}", "Bearer is added"),
        ("{secret: sesame99}", "needs 'webhook'"),
        ("{bluebubbles: 'http://h'}", "needs 'password'"),
        ("{bluebubbles: 'http://h?password=sesame99'}", "only the server's address"),
    ],
)
def test_a_mistake_in_an_entry_is_named_without_its_secret(config, entry, cause):
    with pytest.raises(ConfigError) as error:
        config(entry)
    [problem] = error.value.mistakes
    assert (problem.line, cause in problem.message, "sesame" in problem.message) == (2, True, False)


def test_tokens_in_a_url_become_secrets_and_plain_words_do_not(config):
    url = "ntfy://homeowner:p%40ssword@ntfy.example.org/freezer-alerts/Abcdefgh12345678?token=tk_abc&priority=default"
    assert config(f"{{url: '{url}'}}").secrets == {url, "p%40ssword", "p@ssword", "Abcdefgh12345678", "tk_abc"}
