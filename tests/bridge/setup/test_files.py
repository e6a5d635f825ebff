import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bridge.config.load import load_config
from bridge.config.mistakes import ConfigError
from bridge.setup.files import Answers, config_of, is_owners_config, ntfy_destination, write_answers, write_starter
from tests.support.process import ROOT

ANSWERS = Answers("mqtt://127.0.0.1", "sam", "new password")


@settings(max_examples=60)
@given(st.text(min_size=1).filter(str.strip) | st.sampled_from(["007", "yes", "~", "1e3", "!env_var X", "${X}", " a "]))
def test_any_password_is_read_back_as_it_was_typed(password):
    config = config_of(Answers("mqtt://127.0.0.1", "sam", password), ROOT / "none/config.yaml")
    assert config.mqtt.password == password


def test_a_login_within_the_address_is_a_secret(tmp_path):
    list(write_answers(tmp_path / "config.yaml", Answers("mqtt://sam:hunter2@127.0.0.1")))
    assert "hunter2" not in (tmp_path / "config.yaml").read_text()
    assert load_config(tmp_path / "config.yaml").mqtt.url == "mqtt://sam:hunter2@127.0.0.1"


@pytest.mark.parametrize("text", ["", "# none", "mqtt_password: old", "\ufeffmqtt_password: old\r\n", "---\na: b\n"])
def test_secrets_are_added_to_those_that_are_there(tmp_path, text):
    (tmp_path / "secrets.yaml").write_bytes(text.encode())
    list(write_answers(tmp_path / "config.yaml", ANSWERS))
    assert (tmp_path / "secrets.yaml").read_bytes().startswith(text.removeprefix("\ufeff").encode())
    assert load_config(tmp_path / "config.yaml").mqtt.password == "new password"


@pytest.mark.parametrize("content", [b"{a: b}", b"- a", b"a: [", b"a: b\n...\n", "a: ü".encode("utf-16")])
def test_a_file_of_secrets_that_cannot_be_added_to_is_named_and_nothing_is_written(tmp_path, content):
    (tmp_path / "secrets.yaml").write_bytes(content)
    with pytest.raises(ConfigError, match=r"secrets\.yaml"):
        list(write_answers(tmp_path / "config.yaml", ANSWERS))
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [content]


def test_the_starter_is_the_owners_once_it_is_changed(tmp_path):
    config = tmp_path / "config.yaml"
    list(write_starter(config, "mqtt://mosquitto:1883"))
    assert not is_owners_config(config)
    config.write_text(config.read_text() + "# mine\n")
    with pytest.raises(ConfigError, match="is kept"):
        list(write_answers(config, ANSWERS))


@pytest.mark.parametrize(
    ("typed", "url"),
    [
        ("ntfy.sh/mine", "ntfys://ntfy.sh/mine"),
        (" https://ntfy.sh/mine/ ", "ntfys://ntfy.sh/mine"),
        ("http://nas:8080/mine", "ntfy://nas:8080/mine?mode=private"),
    ],
)
def test_an_ntfy_topic_is_taken_as_its_app_shows_it(typed, url):
    assert ntfy_destination(typed).address == url


def test_a_topic_with_no_server_is_not_sent_to_a_public_one():
    with pytest.raises(ConfigError, match="the server and the topic"):
        ntfy_destination("mine")
