import pytest

from bridge.config.load import LAST_GOOD_FILE, load_config, load_or_last_good, save_last_good
from bridge.config.mistakes import BadConfig

FILES = {
    "config.yaml": "data_dir: elsewhere\nmqtt: !include parts/mqtt.yaml\n",
    "parts/mqtt.yaml": "url: mqtt://broker\nusername: !env_var BROKER_USER\npassword: !secret password\n",
    "secrets.yaml": "password: süß-und-geheim\n",
}


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setenv("BROKER_USER", "bridge")
    (tmp_path / "parts").mkdir()
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    save_last_good(load_config(tmp_path / "config.yaml"))
    return tmp_path / "config.yaml"


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("text", ["{{{", "datadir: x", None])
def test_it_stands_in_for_any_broken_file(path, name, text):
    (path.parent / name).unlink()
    if text:
        (path.parent / name).write_text(text)
    config, mistakes = load_or_last_good(path)
    assert mistakes
    assert (config.mqtt.password, config.data_dir.name) == ("süß-und-geheim", "elsewhere")
    assert "süß-und-geheim" in config.secrets


def test_it_stands_in_for_an_emptied_file(path):
    path.write_text("")
    assert load_or_last_good(path)[0].mqtt.url == "mqtt://broker"


def test_it_keeps_the_environment_that_it_used(path, monkeypatch):
    monkeypatch.delenv("BROKER_USER")
    config, (mistake,) = load_or_last_good(path)
    assert config.mqtt.username == "bridge"
    assert "BROKER_USER" in mistake.message


def test_a_copy_that_others_can_read_is_not_ours(path):
    copy = path.parent / "elsewhere" / LAST_GOOD_FILE
    assert copy.stat().st_mode & 0o777 == 0o600
    copy.chmod(0o644)
    path.write_text("{{{")
    with pytest.raises(BadConfig):
        load_or_last_good(path)


@pytest.mark.parametrize("host", ["localhost@0.0.0.0", "127.0.0.1@0.0.0.0", "localhost.example.org", "127.example.org"])
def test_the_embedded_broker_takes_no_host_that_only_looks_like_loopback(path, host):
    path.write_text(f"mqtt: {{url: 'embedded://{host}'}}")
    with pytest.raises(BadConfig, match="only on loopback"):
        load_config(path)
