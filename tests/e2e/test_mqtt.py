"""The real process and a real broker."""

import subprocess

import pytest
import trustme

from tests.support.brokers import eventually, free_port

BINS = "jobs: {bins: {schedule: '@yearly', message: Bins}}\n"


def online(client):
    eventually(lambda: client.on("bridge/state")[-1:] == [{"state": "online"}], "online")
    return client


def passwords(broker):
    broker.folder.mkdir()
    subprocess.run(["mosquitto_passwd", "-c", "-b", broker.folder / "passwords", "me", "hunter2-pw"], check=True)
    return f"password_file {broker.folder}/passwords"


def test_payloads_have_the_promised_fields(installation, broker):
    client = broker.client()
    installation.start(BINS)
    online(client).publish("job/bins/set", "run")
    promised = {
        "notify/default": "id run_id job check key kind title message channel to priority tag time",
        "job/bins/result": "run_id job status trigger due started duration_ms late output error reason model usage",
        "job/bins/decision": "run_id job notify rule reason",
        "job/bins/state": "id name state schedule next_run last_run last_status last_error run_count created updated",
        "bridge/info": "version timezone config_errors",
        "bridge/health": "jobs running outbox open_alerts tokens_today",
    }
    for topic, fields in promised.items():
        assert client.wait(topic).keys() >= set(fields.split())
    order = [each.topic for each in client.heard]
    assert order.index("heartbeat2mqtt/notify/default") < order.index("heartbeat2mqtt/job/bins/result")
    client.wait("job/bins/state", run_count=1)


def test_every_request_gets_an_answer(installation, broker):
    installation.start(BINS)
    client = online(broker.client("heartbeat2mqtt/bridge/state", "heartbeat2mqtt/bridge/response/#"))
    payloads = {"{": "not valid JSON", "[]": "JSON object", b"\xff": "not valid JSON", "[" * 99_999: "nested"}
    payloads |= {
        '{"id": "\\ud800"}': "surrogate",
        '{"id": NaN}': "NaN",
        "": "id: is required",
        "x" * 300_000: "256 KiB",
    }
    for count, (payload, cause) in enumerate(payloads.items(), 1):
        client.publish("bridge/request/job/get", payload)
        assert cause in client.wait("bridge/response/job/get", count, status="error")["error"]
    client.publish("bridge/request/".ljust(65_535 - len("heartbeat2mqtt/"), "a"), "{}")
    assert "did you mean 'job/list'" in client.request("job/lst")["error"]
    client.publish("job/bins/set", "explode")
    assert "run, pause" in client.wait("bridge/response/job/set")["error"]


@pytest.mark.parametrize(("level", "allowed"), [("control", ["job/list", "job/pause"]), ("none", [])])
def test_commands_limits_what_mqtt_may_ask(installation, broker, level, allowed):
    installation.start(BINS + f"mqtt: {{url: '{broker.url}', commands: {level}}}")
    client = online(broker.client())
    requests = {"job/list": {}, "job/pause": {"id": "bins"}, "job/add": {"schedule": "1h", "message": "x"}}
    assert [name for name, body in requests.items() if client.request(name, **body)["status"] == "ok"] == allowed
    assert installation.json("job", "add", "--schedule", "1h", "--message", "x")["state"] == "scheduled"


def test_a_retained_command_is_ignored_and_logged(installation, broker):
    client = broker.client()
    client.publish("job/bins/set", "run", retain=True)
    client.publish("bridge/request/job/add", {"schedule": "1h", "message": "x"}, retain=True)
    installation.start(BINS).wait_for_log("Ignored a retained message", 2)
    assert [job["run_count"] for job in online(client).request("job/list")["data"]["jobs"]] == [0]


def test_a_job_that_is_gone_is_cleared_live_and_after_a_stop(mosquitto, installation, broker):
    client = broker.client()
    client.publish("job/foreign/state", "not ours", retain=True)
    installation.start(BINS)
    online(client).request("job/add", id="tea", schedule="@daily", message="Tea")
    client.wait("job/tea/state")
    client.request("job/remove", id="tea")
    eventually(lambda: client.on("job/tea/state")[-1] == "")
    installation.stop()
    installation.start("")
    eventually(lambda: client.on("job/bins/state")[-1] == "")
    assert client.on("job/foreign/state") == ["not ours"]


def test_a_broker_that_forgot_all_gets_it_again(installation, broker):
    installation.start(BINS)
    broker.stop()
    client = online(broker.start().client())
    assert client.wait("job/bins/state")["state"] == "scheduled"
    assert client.request("job/run", id="bins")["status"] == "ok"


@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_offline_is_published_however_it_ends(installation, broker, ending):
    installation.start(BINS)
    client = online(broker.client())
    assert getattr(installation, ending)() == {"stop": 0, "kill": -9}[ending]
    client.wait("bridge/state", state="offline")


def test_what_ran_without_a_broker_is_pending_and_arrives_under_its_id(mosquitto, installation, idle_broker):
    client = idle_broker.start(persistent=True).client(session="kept")
    idle_broker.stop()
    installation.start(BINS, wait=False).wait_for_log("is not connected")
    run = installation.json("job", "run", "bins")["run"]
    assert run["delivery"] == "pending"
    installation.kill()
    installation.start(wait=False)
    idle_broker.start(persistent=True)
    assert client.wait("notify/default")["id"] == run["deliveries"][0]["id"]
    eventually(lambda: installation.json("job", "history", "bins")["runs"][0]["delivery"] == "delivered")


@pytest.mark.parametrize("version", ["3.1.1", "5"])
def test_a_refused_login_is_named_and_a_new_password_needs_no_restart(mosquitto, installation, idle_broker, version):
    idle_broker.start(passwords(idle_broker))
    installation.write("secrets.yaml", "password: wrong-pw")
    mqtt = f"mqtt: {{url: '{idle_broker.url}', version: {version}, username: me, password: !secret password}}"
    installation.start(BINS + mqtt, wait=False).wait_for_log("refused the login")
    installation.write("secrets.yaml", "password: hunter2-pw")
    assert online(idle_broker.client(login=("me", "hunter2-pw"))).request("job/list")["data"]["total"] == 1
    assert "-pw" not in installation.log


def test_under_mqtt_5_a_denied_notification_stays_pending(mosquitto, installation, idle_broker):
    idle_broker.folder.mkdir()
    (idle_broker.folder / "acl").write_text("topic deny heartbeat2mqtt/notify/#\ntopic readwrite #\n")
    idle_broker.start(f"allow_anonymous true\nacl_file {idle_broker.folder}/acl")
    installation.start(BINS + f"mqtt: {{url: '{idle_broker.url}', version: 5}}")
    client = online(idle_broker.client())
    client.request("job/run", id="bins")
    client.wait("job/bins/result")
    (delivery,) = client.request("job/history", id="bins")["data"]["runs"][0]["deliveries"]
    assert (delivery["status"], delivery["error"]) == ("pending", "the broker refused it: Not authorized")


@pytest.mark.parametrize("scheme", ["mqtts", "ws", "wss"])
def test_tls_and_websockets(mosquitto, installation, idle_broker, scheme):
    port, folder, authority = free_port(), installation.folder, trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    for name in ("server", "client"):
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / f"{name}.pem")
    lines, files = ["allow_anonymous true", f"listener {port} 127.0.0.1"], ""
    if scheme != "mqtts":
        lines += ["protocol websockets", "socket_domain ipv4"]
    if scheme != "ws":
        lines += [f"cafile {folder}/ca.pem", f"certfile {folder}/server.pem", f"keyfile {folder}/server.pem"]
        lines += ["require_certificate true"]
        files = "ca: ca.pem, cert: client.pem"
    idle_broker.start("\n".join(lines))
    installation.start(BINS + f"mqtt: {{url: '{scheme}://127.0.0.1:{port}', {files}}}")
    client = online(idle_broker.client())
    for _ in range(3):
        client.publish("job/bins/set", "run")
    assert client.wait("notify/default", 3)["message"] == "Bins"


def test_an_unknown_certificate_is_not_trusted(mosquitto, installation, idle_broker):
    port, pem = free_port(), installation.folder / "server.pem"
    trustme.CA().issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    idle_broker.start(f"allow_anonymous true\nlistener {port} 127.0.0.1\ncertfile {pem}\nkeyfile {pem}")
    installation.start(f"mqtt: {{url: 'mqtts://127.0.0.1:{port}'}}", wait=False)
    installation.wait_for_log("certificate verify failed")


def test_a_burst_of_requests_is_served_whole(mosquitto, installation, broker):
    installation.start("")
    client = broker.client("heartbeat2mqtt/bridge/response/#")
    burst = ["mosquitto_pub", "-p", str(broker.port), "-t", "heartbeat2mqtt/bridge/request/job/add", "-l"]
    subprocess.run(burst, input=b'{"schedule": "1h", "message": "x"}\n' * 600, check=True)
    client.wait("bridge/response/job/add", 600)
    assert client.on("bridge/response/job/add", status="error") == []


@pytest.mark.parametrize("version", ["3.1.1", "5"])
def test_output_over_the_brokers_limit_is_cut_and_holds_up_nothing(mosquitto, installation, idle_broker, version):
    client = idle_broker.start("allow_anonymous true\nmax_packet_size 20000").client()
    installation.write("scripts/long.sh", f"#!/bin/sh\necho {'x' * 100_000}\n").chmod(0o755)
    jobs = "jobs: {long: {schedule: '@yearly', script: long.sh}, bins: {schedule: '@yearly', message: Bins}}\n"
    installation.start(jobs + f"mqtt: {{url: '{idle_broker.url}', version: {version}}}")
    online(client).publish("job/long/set", "run")
    assert client.wait("job/long/result", truncated=True)["output"].endswith("[cut to fit the broker's size limit]")
    client.wait("job/long/state", run_count=1)
    client.publish("job/bins/set", "run")
    client.wait("notify/default", message="Bins")
