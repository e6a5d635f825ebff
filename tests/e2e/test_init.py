"""The guided set-up, through a real terminal and a real Mosquitto."""

import stat
import subprocess

import pytest

from bridge.channels.diagnose import TEST_MESSAGE
from bridge.config.load import load_config
from tests.support.brokers import eventually, free_port
from tests.support.receivers import Receiver
from tests.support.terminal import CTRL_C, CTRL_D, terminal
from tests.support.zigbee import home_of_60

LOGIN = ("sam", " p#ss: \"wörd\" \\ '$HOME' {{ x }} !secret %s ")
ESSENTIALS = ["batteries.yaml", "leak.yaml", "offline.yaml", "smoke.yaml"]


@pytest.fixture
def zigbee(mosquitto, idle_broker, tmp_path):
    """Zigbee2MQTT's client, on a broker that wants a login."""
    subprocess.run(["mosquitto_passwd", "-c", "-b", tmp_path / "passwords", *LOGIN], check=True)
    client = idle_broker.start(f"password_file {tmp_path / 'passwords'}").client(login=LOGIN)
    client.publish("/zigbee2mqtt/bridge/state", {"state": "online"}, retain=True)
    client.publish("/zigbee2mqtt/bridge/devices", [entry for entry, _ in home_of_60()], retain=True)
    return client


@pytest.fixture
def ntfy():
    with Receiver() as receiver:
        yield receiver


@pytest.fixture
def flags(installation, ntfy):
    login = ("--username", LOGIN[0], "--password", LOGIN[1])
    return ("--broker", installation.broker.url, *login, "--zigbee2mqtt", "zigbee2mqtt", "--ntfy", f"{ntfy.url}/home")


def init(installation):
    return terminal([*installation.command, "init"], installation.folder, installation.env)


def log_in(screen, port, password=LOGIN[1]):
    screen.answer("Its address", f"127.0.0.1:{port}")
    screen.answer("User name", LOGIN[0])
    screen.answer("Password", password)


def take_zigbee2mqtt_alone(screen):
    for question in (
        "Zigbee2MQTT's base topic",
        "May the bridge set that",
        "Home Assistant's address",
        "Temperatures in",
    ):
        screen.answer(question)


def choose_ntfy(screen, ntfy):
    screen.answer("Choose")
    screen.answer("The topic's address", f"{ntfy.url}/home")


def names_in(folder):
    return sorted(path.name for path in folder.glob("*"))


def test_from_a_fresh_install_a_leak_in_a_home_of_60_devices_reaches_the_phone(installation, zigbee, ntfy):
    with init(installation) as screen:
        log_in(screen, installation.broker.port)
        take_zigbee2mqtt_alone(screen)
        choose_ntfy(screen, ntfy)
        screen.answer("Did it arrive?")
        screen.expect("your 60 devices")
        screen.answer("Accept them all?")
        screen.answer("Send it now?", "n")
        screen.answer("Repeat it as a drill", "n")
        assert screen.finish() == 0
    assert names_in(installation.folder / "checks.d") == ESSENTIALS
    assert stat.S_IMODE((installation.folder / "secrets.yaml").stat().st_mode) == 0o600
    assert "wörd" not in screen.screen + installation.config_path.read_text()
    assert load_config(installation.config_path).web.port == 8099

    installation.start()
    zigbee.wait("check/offline/state", members=60)
    eventually(lambda: all(each["online"] for each in zigbee.request("device/list")["data"]["devices"]))
    for entry, state in home_of_60():
        zigbee.publish(f"/zigbee2mqtt/{entry['friendly_name']}", state)
    zigbee.wait("check/leak/state", status="ok", members=10)
    zigbee.publish("/zigbee2mqtt/Küche 2/leak", {"water_leak": True, "battery": 90})
    [alarm] = eventually(lambda: [each for each in ntfy.requests if "Water at Küche 2/leak!".encode() in each.body])
    assert (ntfy.taken()[0], alarm.json["topic"], alarm.headers["X-Priority"]) == (TEST_MESSAGE, "home", "max")


def test_each_wrong_answer_is_named_and_asked_for_again(installation, zigbee, ntfy):
    with init(installation) as screen:
        for address, cause in (("http://127.0.0.1:1", "mqtt://"), (f"127.0.0.1:{free_port()}", "refused")):
            screen.answer("Its address", address)
            screen.answer("User name")
            screen.expect(cause)
        log_in(screen, installation.broker.port, "wrong")
        screen.expect("login")
        log_in(screen, installation.broker.port)
        screen.answer("Zigbee2MQTT's base topic", "zigbee/#")
        screen.expect("error")
        screen.answer("Zigbee2MQTT's base topic")
        screen.answer("May the bridge set that", "n")
        screen.answer("Home Assistant's address", f"127.0.0.1:{free_port()}")
        screen.answer("access token", "a-token-of-mine")
        screen.expect("error")
        screen.answer("Home Assistant's address")
        screen.answer("Temperatures in", "f")
        screen.answer("Choose", "9")
        ntfy.script.append(403)
        choose_ntfy(screen, ntfy)
        screen.expect("403")
        choose_ntfy(screen, ntfy)
        screen.answer("Did it arrive?", "n")
        screen.answer("Choose", "5")
        screen.answer("Accept them all?", "n")
        for name, answer in (("leak", "y"), ("smoke", ""), ("batteries", "n"), ("offline", "n")):
            screen.answer(f"Accept {name}?", answer)
        screen.expect("to no phone")
        assert screen.finish() == 0
    config = load_config(installation.config_path)
    assert (config.temperature_unit, config.homeassistant.url, config.channels) == ("°F", None, {})
    assert names_in(installation.folder / "checks.d") == ["leak.yaml", "smoke.yaml"]


@pytest.mark.parametrize("key", [CTRL_C, CTRL_D])
def test_giving_up_among_the_questions_leaves_nothing(installation, zigbee, ntfy, key):
    with init(installation) as screen:
        log_in(screen, installation.broker.port)
        take_zigbee2mqtt_alone(screen)
        choose_ntfy(screen, ntfy)
        screen.expect("Did it arrive? [Y/n]: ")
        screen.press(key)
        assert screen.finish() == 1
    assert names_in(installation.folder) == []


def test_giving_up_at_the_essentials_keeps_the_config_and_says_how_to_go_on(installation, zigbee):
    with init(installation) as screen:
        log_in(screen, installation.broker.port)
        take_zigbee2mqtt_alone(screen)
        screen.answer("Choose", "5")
        screen.expect("Accept them all? [Y/n]: ")
        screen.press(CTRL_C)
        screen.expect("suggestion list")
        assert screen.finish() == 1
    installation.run("suggestion", "accept", "leak")


def test_a_config_of_the_owners_is_kept_in_a_terminal_and_with_flags(installation, flags, ntfy):
    mine = installation.write("config.yaml", "# mine")
    with init(installation) as screen:
        screen.expect("There is already a config")
        assert screen.finish() == 0
    assert "nothing was set up" in installation.run("init", *flags, status=1).stderr
    assert (mine.read_text(), ntfy.requests) == ("# mine", [])


def test_flags_set_up_a_bridge_that_runs_on_the_starter_and_keep_its_secrets(installation, zigbee, ntfy, flags):
    port = free_port()
    installation.run("init", "--broker", f"embedded://127.0.0.1:{port}")
    starter = installation.config_path.read_text()
    secrets = installation.write("secrets.yaml", "# mine\nmqtt_password: older")
    installation.start()
    refused = installation.run("init", "--broker", f"localhost:{port}", "--fahrenheit", status=1)
    assert "own embedded broker" in refused.stdout

    said = installation.run("init", *flags, "--accept-essentials").stdout
    assert "60 devices" in said
    assert "running already" in said
    assert names_in(installation.folder / "checks.d") == ESSENTIALS
    assert (installation.folder / "config.yaml.starter").read_text() == starter
    assert secrets.read_text().startswith("# mine\nmqtt_password: older\n")
    zigbee.publish("/zigbee2mqtt/Hall/smoke alarm", {"smoke": True})
    eventually(lambda: "Smoke at Hall/smoke alarm!" in ntfy.taken())


def test_a_flag_that_does_not_work_ends_it_with_nothing_written(installation, zigbee, flags):
    assert "Nothing was written" in installation.run("init", *flags, "--password", "wrong", status=1).stderr
    assert "--broker" in installation.run("init", "--accept-essentials", status=2).stderr
    assert names_in(installation.folder) == []
