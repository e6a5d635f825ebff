"""The Home Assistant app, against a stand-in for the Supervisor's API."""

import json
import re
import shlex
import shutil
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from select import select

import pytest
import yaml

from bridge import __version__
from bridge.homeassistant.app.config_file import complete_config
from tests.support.brokers import eventually, free_port
from tests.support.process import ROOT
from tests.support.zigbee import LEAK, device

MANIFEST = json.loads((ROOT / "config.json").read_text())


class Supervisor(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path == "/core/api/websocket":
            self.pass_on_to_home_assistant()
        elif self.headers["Authorization"] != f"Bearer {self.server.hass.token}":
            self.answer(401, {})
        elif self.path == "/services/mqtt" and self.server.mqtt:
            self.answer(200, {"result": "ok", "data": self.server.mqtt})
        else:
            self.answer(400, {"result": "error", "message": "Service not enabled"})

    def answer(self, status, body):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def pass_on_to_home_assistant(self):
        with socket.create_connection(("127.0.0.1", self.server.hass.port)) as core:
            headers = "".join(f"{name}: {value}\r\n" for name, value in self.headers.items())
            core.sendall(f"GET /api/websocket HTTP/1.1\r\n{headers}\r\n".encode())
            other = {core: self.connection, self.connection: core}
            while data := (source := select(list(other), [], [])[0][0]).recv(65536):
                other[source].sendall(data)

    def log_message(self, *_):
        pass


@pytest.fixture
def supervisor(hass):
    with ThreadingHTTPServer(("127.0.0.1", 0), Supervisor) as server:
        server.hass, server.mqtt = hass, None
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def app(installation, supervisor):
    """Starts what the image starts."""
    [line] = [each for each in (ROOT / "Dockerfile.amd64").read_text().splitlines() if each.startswith("CMD ")]
    installation.command = [sys.executable, *json.loads(line.removeprefix("CMD "))[1:]]
    installation.env |= {
        "SUPERVISOR_URL": f"http://127.0.0.1:{supervisor.server_port}",
        "SUPERVISOR_TOKEN": supervisor.hass.token,
        "HEARTBEAT2MQTT_CONFIG": str(installation.config_path),
    }
    return installation


def test_a_first_start_takes_the_brokers_login_and_the_token_from_the_supervisor(mosquitto, app, supervisor, hass):
    passwords, login = app.folder / "passwords", ("addons", "broker pass: #1")
    subprocess.run(["mosquitto_passwd", "-c", "-b", passwords, *login], check=True)
    app.broker.start(f"password_file {shlex.quote(str(passwords))}")
    supervisor.mqtt = {"host": "127.0.0.1", "port": app.broker.port, "username": login[0], "password": login[1]}
    client = app.broker.client(login=login)
    app.start()
    client.wait("/homeassistant/device/heartbeat2mqtt/job_hello/config")

    text = app.config_path.read_text()
    porch = "  porch: {schedule: '@yearly', action: {action: light.turn_on, target: light.porch}}"
    app.write("config.yaml", text.replace("jobs:", f"jobs:\n{porch}"))
    assert client.request("config/reload")["status"] == "ok"
    client.request("job/run", id="porch")
    assert client.wait("job/porch/result")["status"] == "ok"
    assert sum(call["domain"] == "light" for call in hass.calls) == 1

    assert app.stop() == 0
    assert not any(secret in text + app.log for secret in (login[1], hass.token))


def test_a_first_start_sends_a_test_message_and_suggests_what_gets_a_leak_to_the_phones(app, broker, supervisor, hass):
    supervisor.mqtt = {"host": "127.0.0.1", "port": broker.port}
    hass.states["binary_sensor.sink"] = hass.state("off", device_class="moisture", friendly_name="Sink")
    client = broker.client()
    app.start()
    eventually(lambda: any("accept the essential checks" in each for each in hass.pushes))
    assert all(words in app.config_path.read_text() for words in ("temperature_unit: F", "America/Chicago"))
    eventually(lambda: client.request("suggestion/accept", id="leak")["status"] == "ok")
    client.wait("check/leak/state", status="ok")
    hass.push({"c": {"binary_sensor.sink": {"+": {"s": "on"}}}})
    eventually(lambda: "Water at Sink!" in hass.pushes)

    client.request("notification/answer", id=client.wait("notify/default", job="hello")["id"], button="1")
    eventually(lambda: any("This is a test alarm" in each for each in hass.pushes))


def test_the_address_that_an_earlier_version_wrote_means_the_phones(app, broker, supervisor, hass):
    supervisor.mqtt = {"host": "127.0.0.1", "port": broker.port}
    jobs = "jobs: {hello: {schedule: every 1s, repeat: 1, message: Hello}}"
    app.write("config.yaml", f"channels: {{default: {{url: !env_var SUPERVISOR_PHONES_URL }}}}\n{jobs}")
    app.start()
    eventually(lambda: hass.pushes == ["Hello"])


def test_the_option_checkin_key_turns_check_ins_on_and_off(app, broker):
    options, port = app.write("options.json", '{"checkin_key": "from-the-tab"}'), free_port()
    app.env["HEARTBEAT2MQTT_OPTIONS"] = str(options)
    app.configure()
    completed = complete_config(app.config_path, checkins=True)
    app.write("config.yaml", completed.replace("host: 0.0.0.0", f"port: {port}"))  # a test stays on loopback
    app.start().wait_for_log("Check-ins are taken")
    curl = ["curl", "-sS", "--noproxy", "*", f"http://127.0.0.1:{port}/ping/from-the-tab/nas?create=1"]
    assert subprocess.check_output(curl) == b"Created"
    app.stop()
    app.write("config.yaml", completed)
    assert complete_config(app.config_path) == app.config_path.read_text() == completed.partition("\n# It comes")[0]


def offer(supervisor, broker):
    supervisor.mqtt = {"host": "127.0.0.1", "port": broker.port}


def test_with_no_broker_yet_it_reaches_the_phones_and_moves_to_mosquitto_when_that_starts(
    app, broker, supervisor, hass
):
    app.start()
    eventually(lambda: hass.pushes)
    offer(supervisor, broker)
    assert broker.client().wait("bridge/state") == {"state": "online"}
    assert app.stop() == 0


def test_while_mosquitto_is_stopped_it_starts_all_the_same_and_waits_for_it(app, broker, supervisor):
    offer(supervisor, broker)
    app.start()
    app.stop()
    supervisor.mqtt = None
    broker.stop()
    app.start(wait=False)
    eventually(lambda: app.log.count("is starting") == 2)
    broker.start()
    offer(supervisor, broker)
    app.wait_for_log(" is connected", 2)
    assert (app.stop(), app.log.count("is starting")) == (0, 2)


def test_a_zigbee2mqtt_beside_it_becomes_a_source_too_also_if_it_comes_later(app, broker, supervisor):
    offer(supervisor, broker)
    app.start()
    app.stop()
    client = broker.client()
    client.publish("/home/zigbee/bridge/devices", [device(1, "Sink", LEAK)], retain=True)
    client.wait("bridge/state", state="offline")
    app.start()
    client.wait("bridge/state", state="online")
    eventually(lambda: "zigbee2mqtt" in [each["source"] for each in client.request("device/list")["data"]["devices"]])


@pytest.mark.parametrize("is_restored", [True, False], ids=["restored", "power cut"])
def test_a_backup_leaves_it_running_and_its_copy_is_whole(app, broker, supervisor, tmp_path, is_restored):
    def run_hook(name):
        subprocess.run([sys.executable, *MANIFEST[name].split()[1:]], env=app.env, check=True)

    offer(supervisor, broker)
    client = broker.client()
    app.start()
    client.request("job/pause", id="test-alarm")
    run_hook("backup_pre")
    client.request("job/resume", id="test-alarm")
    shutil.copytree(
        data := app.config_path.parent / "data", tmp_path / "backup", ignore=shutil.ignore_patterns("*.sock")
    )
    if is_restored:
        run_hook("backup_post")
        assert list(data.glob("*.cop*")) == []
    app.stop()
    if is_restored:
        shutil.rmtree(data)
        shutil.copytree(tmp_path / "backup", data)
        (data / "heartbeat2mqtt.db").write_bytes(b"torn")
    app.start()
    assert client.request("job/get", id="test-alarm")["data"]["paused"] == is_restored


def test_a_config_that_names_its_own_broker_needs_none_from_the_supervisor(app, broker):
    app.start("")
    assert broker.client().wait("bridge/state") == {"state": "online"}


def test_a_token_that_the_supervisor_refuses_is_named_as_the_cause(app):
    app.env["SUPERVISOR_TOKEN"] = "stale"
    assert "Cannot ask the Supervisor for the MQTT broker: HTTP Error 401" in app.run(status=1).stderr


@pytest.mark.parametrize("text", ["", "# Mine", "\ufeffjobs:\r\n  # none yet", "mqtt: !include mqtt.yaml\n"])
def test_missing_sections_are_appended_once_and_the_rest_stays(tmp_path, text):
    path = tmp_path / "config.yaml"
    path.write_text(text, encoding="utf-8")
    completed = complete_config(path)
    assert complete_config(path) == completed
    assert completed.startswith(text.removeprefix("\ufeff").replace("\r", ""))
    keys = [key.value for key, _ in yaml.compose(completed).value]
    assert (keys.count("mqtt"), keys.count("homeassistant")) == (1, 1)


@pytest.mark.parametrize("text", ["jobs: [", "- a list", "{jobs: {}}", "jobs:\n...\n", "  jobs:\n"])
def test_a_file_that_appending_would_break_is_left_alone(tmp_path, text):
    path = tmp_path / "config.yaml"
    path.write_text(text)
    complete_config(path)
    assert path.read_text() == text


def test_the_store_finds_one_app_in_a_plain_clone_and_can_build_it_there():
    tracked = subprocess.run(["git", "ls-files"], cwd=ROOT, capture_output=True, text=True, check=True).stdout.split()
    taken_for_apps = [name for name in tracked if re.search(r"(^|/)config\.([^/]*\.)?(json|ya?ml)$", name)]
    roots = {name: yaml.compose((ROOT / name).read_text()) for name in taken_for_apps}
    assert all(isinstance(root, yaml.MappingNode) for root in roots.values())  # anything else fails the whole store
    assert [name for name, root in roots.items() if "slug" in [key.value for key, _ in root.value]] == ["config.json"]
    assert (MANIFEST["version"], MANIFEST["services"]) == (__version__, ["mqtt:want"])
    for processor in MANIFEST["arch"]:
        copies = re.findall(r"^COPY (.*) \S+$", (ROOT / f"Dockerfile.{processor}").read_text(), re.MULTILINE)
        assert all((ROOT / name).exists() for name in " ".join(copies).split())
