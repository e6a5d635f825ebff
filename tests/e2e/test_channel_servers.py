"""The real command delivers to real servers on loopback."""

import json
import socket
import urllib.request

import pytest

from tests.support.brokers import PATIENCE, free_port
from tests.support.receivers import mail_server, real_server

TEXT = "Grüße: <b>5 < 6</b> & *more*"


def deliver(installation, url, target, message=TEXT, **options):
    job = {"name": "The bins", "schedule": "@yearly", "message": message, "deliver": target} | options
    installation.start(f"channels: {{c: {{url: '{url}'}}}}\njobs: {{bins: {json.dumps(job, ensure_ascii=False)}}}")
    installation.run("job", "run", "bins")
    installation.wait_for_log("Delivered notification")
    assert installation.json("job", "history", "bins")["runs"][0]["delivery"] == "delivered"


def fetch(url, body=None, token=""):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    request = urllib.request.Request(url, body and json.dumps(body).encode(), headers)
    with urllib.request.urlopen(request, timeout=PATIENCE) as response:
        return [json.loads(line) for line in response]


def test_email(installation, broker):
    with mail_server() as (port, mails):
        deliver(installation, f"mailto://127.0.0.1:{port}?from=home@example.org&to={{to}}", "c:ann+home@example.org")
    [(recipients, mail)] = mails
    assert (recipients, mail["Subject"]) == (["ann+home@example.org"], "The bins")
    assert (mail.get_content_type(), mail.get_content().strip()) == ("text/plain", TEXT)


def test_another_mqtt_topic(mosquitto, installation, broker):
    listener = broker.client("hall/#")
    deliver(installation, f"mqtt://127.0.0.1:{broker.port}/hall/{{to}}", "c:display")
    assert listener.wait("/hall/display") == TEXT


def test_ntfy(installation, broker, ntfy):
    text = " ".join([TEXT, "冰箱"] * 200)
    deliver(installation, f"ntfy://{ntfy.start().address}/{{to}}", "c:home", text, priority="urgent")
    messages = ntfy.messages()
    assert " ".join(each["message"] for each in messages) == text
    assert [(each["title"], each["priority"]) for each in messages] == [("The bins", 5)] * 2


def test_irc(installation, broker, tmp_path):
    port, settings = free_port(), tmp_path / "ngircd.conf"
    settings.write_text(
        f"[Global]\nName = irc.test\nInfo = test\nListen = 127.0.0.1\nPorts = {port}\nMotdPhrase = hi\n"
        "[Limits]\nMaxNickLength = 30\nMaxPenaltyTime = 0\n[Options]\nDNS = no\nIdent = no\nPAM = no\n"
    )
    with (
        real_server("ngircd", "--nodaemon", "--config", settings, port=port),
        socket.create_connection(("127.0.0.1", port), PATIENCE) as reader,
    ):
        lines = reader.makefile(encoding="utf-8")
        reader.sendall(b"NICK ann\r\nUSER ann 0 * :Ann\r\n")
        next(line for line in lines if " 001 " in line)
        reader.sendall(b"JOIN #home\r\n")
        next(line for line in lines if "JOIN" in line)
        deliver(installation, f"irc://127.0.0.1:{port}/{{to}}", "c:#home", f"{TEXT}\nQUIT")
        said = (line.partition(" PRIVMSG #home :")[2].strip() for line in lines if "PRIVMSG" in line)
        assert [next(said), next(said)] == [TEXT, "QUIT"]


@pytest.fixture
def synapse(tmp_path):
    port = free_port()
    (tmp_path / "signing.key").write_text(f"ed25519 a_test {'A' * 43}")
    settings = {
        "server_name": "home.test",
        "listeners": [
            {"port": port, "bind_addresses": ["127.0.0.1"], "type": "http", "resources": [{"names": ["client"]}]}
        ],
        "database": {"name": "sqlite3", "args": {"database": ":memory:"}},
        "media_store_path": str(tmp_path / "media"),
        "signing_key_path": str(tmp_path / "signing.key"),
        "report_stats": False,
        "trusted_key_servers": [],
        "federation_domain_whitelist": [],
        "enable_registration": True,
        "enable_registration_without_verification": True,
        "bcrypt_rounds": 4,
    }
    (tmp_path / "synapse.yaml").write_text(json.dumps(settings))
    with real_server("synapse_homeserver", "-c", tmp_path / "synapse.yaml", port=port, opt_in=True):
        yield f"127.0.0.1:{port}"


@pytest.mark.parametrize("login", ["{token}", "bot:sesame99"])
def test_matrix(synapse, installation, broker, login):
    api = f"http://{synapse}/_matrix/client/v3"
    [user] = fetch(f"{api}/register", {"username": "bot", "password": "sesame99", "auth": {"type": "m.login.dummy"}})
    token = user["access_token"]
    [room] = fetch(f"{api}/createRoom", {"room_alias_name": "home"}, token)
    deliver(installation, f"matrix://{login.format(token=token)}@{synapse}/{{to}}", "c:#home:home.test")
    installation.run("job", "run", "bins")
    installation.wait_for_log("Delivered notification", 2)
    [page] = fetch(f"{api}/rooms/{room['room_id']}/messages?dir=b", token=token)
    assert [each["content"]["body"] for each in page["chunk"] if each["type"] == "m.room.message"] == [TEXT] * 2
    assert len(fetch(f"{api}/devices", token=token)[0]["devices"]) <= 2
