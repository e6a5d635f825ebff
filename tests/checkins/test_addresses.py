"""The port, as real clients meet it."""

import asyncio
import json
import logging
import socket
import sys
from contextlib import ExitStack

import pytest

from bridge.checkins import adapter
from bridge.config.load import load_config
from bridge.config.mistakes import ConfigError

RUN, OTHER_RUN = "123e4567-e89b-12d3-a456-426614174000", "00000000-0000-0000-0000-000000000000"
NO_MONITOR = '{"ok":false,"msg":"Monitor not found or not active."}'


async def test_it_answers_as_healthchecks_does(jobs):
    await jobs.start("")
    for path, answer in {
        "/ping/KEY/backup": (200, "OK"),
        "/ping/KEY/backup/": (200, "OK"),
        "/ping/KEY/backup/0?create=1": (200, "OK"),
        "/ping/KEY/other": (404, "not found"),
        "/ping/KEY/other?create=0": (404, "not found"),
        "/ping/KEYx/backup": (404, "not found"),
        "/ping/%C3%A4%FF/backup?create=1": (404, "not found"),
        "/ping/KEY/backup/stop": (404, "not found"),
        "/ping/KEY/backup/-1": (404, "not found"),
        "/ping/KEY/..%2Fx?create=1": (404, "not found"),
        f"/ping/KEY/{'a' * 65}?create=1": (404, "not found"),
        "/ping/KEY/Backup": (400, "invalid url format"),
        "/ping/KEY/backup/256": (400, "invalid url format"),
        "/ping/KEY/backup?rid=7": (400, "invalid uuid format"),
        "/": (404, "not found"),
    }.items():
        assert await jobs.curl(path) == answer, path
    await jobs.ping("", "-X", "PUT")
    head = await jobs.curl("/ping/KEY/backup", "--head", "--http1.0")
    assert head.status == 200 and "ping-body-limit: 10000" in head.text.lower()
    assert (await jobs.listed())["pings"] == 5
    assert not list(jobs.home.folder.glob("checks.d/*"))


async def test_a_failure_is_down_until_a_success(jobs):
    await jobs.start("")
    for end, standing in [
        ("/log", ("new", False)),
        ("/start", ("running", False)),
        ("/2", ("failed", True)),
        ("/log", ("failed", True)),
        ("/start", ("running", True)),
        ("/0", ("up", False)),
        ("/fail", ("failed", True)),
    ]:
        await jobs.ping(end)
        assert await jobs.standing() == standing, end
    assert jobs.told() == ["alert", "resolved", "alert"]


async def test_rid_pairs_a_start_with_its_end(jobs):
    await jobs.start("")
    await jobs.ping(f"/start?rid={RUN}")
    await jobs.home.advance("1m")
    await jobs.ping(f"?rid={OTHER_RUN}")
    assert await jobs.standing() == ("running", False)
    await jobs.home.advance("1m")
    await jobs.ping(f"?rid={RUN.upper()}")
    assert await jobs.listed() | {"status": "up", "seconds": 120} == await jobs.listed()


async def test_it_answers_as_uptime_kuma_does(jobs):
    await jobs.start("")
    for query, options, status, body, seconds in [
        ("?status=up&msg=OK&ping=", (), "up", "OK", None),
        ("?status=down&msg=Disk%20full&ping=1500", ("-X", "POST"), "failed", "Disk full", 1.5),
        ("?status=&ping=nan", ("-X", "PATCH"), "up", "", None),
        ("?status=UP", (), "failed", "", None),
    ]:
        assert await jobs.curl(f"/api/push/KEY.backup{query}", *options) == (200, '{"ok":true}')
        listed = await jobs.listed()
        assert (listed["status"], listed["body"], listed["seconds"]) == (status, body, seconds)
    for token in ("KEY.other", "KEY", "wrong.backup", ".backup"):
        assert await jobs.curl(f"/api/push/{token}") == (404, NO_MONITOR)
    assert await jobs.curl("/api/push/KEY.other?create=1") == (200, '{"ok":true}')


@pytest.mark.parametrize("hook", ["healthchecks", "uptime_kuma"])
async def test_borgmatic_reports_a_backup_and_a_failure(jobs, tmp_path, hook):
    """Borg itself is a script here, since only borgmatic speaks to the bridge."""
    await jobs.start("" if hook == "uptime_kuma" else None)
    server, borg = f"http://127.0.0.1:{jobs.port}", tmp_path / "borg"
    hooks = {
        "healthchecks": {"ping_url": f"{server}/ping/{jobs.key}/backup", "create_slug": True, "send_logs": True},
        "uptime_kuma": {"push_url": f"{server}/api/push/{jobs.key}.backup"},
    }
    config = {"repositories": [{"path": str(tmp_path)}], "local_path": str(borg), "keep_daily": 1, hook: hooks[hook]}
    (tmp_path / "borgmatic.yaml").write_text(json.dumps(config))
    for ending, status in [("exit 0", "up"), ("echo No space left >&2; exit 2", "failed")]:
        borg.write_text(f'#!/bin/sh\n[ "$1" = --version ] && echo borg 1.4.0 && exit\n{ending}\n')
        borg.chmod(0o755)
        main = "from borgmatic.commands.borgmatic import main; main()"
        arguments = [sys.executable, "-c", main, "-c", tmp_path / "borgmatic.yaml", "prune"]
        await (await asyncio.create_subprocess_exec(*arguments, env={"HOME": str(tmp_path)})).wait()
        assert (await jobs.listed())["status"] == status
    await jobs.home.until(jobs.told)
    assert ("No space left" if hook == "healthchecks" else "fail") in (await jobs.listed())["body"]


async def test_a_new_name_gets_a_check_that_is_in_service_at_once(jobs):
    await jobs.start()
    answers = await asyncio.gather(*(jobs.curl("/ping/KEY/nas/1?create=1", "-d", "{{ 7 * 7 }}") for _ in range(2)))
    assert sorted(answers) == [(200, "OK"), (201, "Created")]
    assert [each["message"] for each in jobs.home.notifications()] == ["nas has failed. {{ 7 * 7 }}"]
    await jobs.home.restart()
    assert await jobs.curl("/ping/KEY/nas") == (200, "OK")
    assert jobs.told() == ["alert", "resolved"]


async def test_new_names_have_a_limit_and_a_check_that_is_switched_off_stays_off(jobs, monkeypatch):
    monkeypatch.setattr(adapter, "MAX_NAMES", 2)
    await jobs.start()
    assert [(await jobs.curl(f"/ping/KEY/{name}?create=1")).status for name in ("on", "007", "c")] == [201, 201, 404]
    await jobs.home.ask("check/update", id="checkin-on", enabled=False)
    assert (await jobs.curl("/ping/KEY/on?create=1")).status == 404


async def test_a_body_is_cut_and_stays_text(jobs, tmp_path):
    await jobs.start("")
    for sent, kept in [(b"a" + "ä".encode() * 10**6, "a" + "ä" * 4999), (b"\xff\x00a", "\ufffda"), (b"007", "007")]:
        (tmp_path / "body").write_bytes(sent)
        await jobs.ping("", "--data-binary", f"@{tmp_path / 'body'}")
        assert (await jobs.listed())["body"] == kept
    await jobs.ping("", "-H", "Transfer-Encoding: chunked", "-d", "unknown")
    await jobs.home.restart()
    assert (await jobs.home.ask("value/list"))["values"][0]["value"]["body"] == "unknown"


async def test_a_client_that_reads_only_after_it_has_sent_a_huge_body_gets_its_answer(jobs):
    await jobs.start("")
    reader, writer = await asyncio.open_connection("127.0.0.1", jobs.port)
    writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 65536)
    head = f"POST /ping/{jobs.key}/backup HTTP/1.1\r\nHost: bridge\r\nContent-Length: {2**20}\r\n\r\n"
    writer.write(head.encode() + b"a" * 2**20)
    await writer.drain()
    assert (await reader.read()).endswith(b"\r\n\r\nOK")
    writer.close()


@pytest.mark.parametrize("more", [b"\r\n", b"GET / HTTP/1.1\r\nHost: bridge\r\n\r\n"])
async def test_a_client_that_sends_more_than_its_request_gets_its_answer(jobs, more):
    await jobs.start("")
    reader, writer = await asyncio.open_connection("127.0.0.1", jobs.port)
    writer.write(f"POST /ping/{jobs.key}/backup HTTP/1.0\r\nContent-Length: 2\r\n\r\nab".encode() + more * 3000)
    assert (await reader.read()).endswith(b"\r\n\r\nOK")
    assert writer.get_extra_info("socket").getsockopt(socket.SOL_SOCKET, socket.SO_ERROR) == 0
    writer.close()


async def test_a_request_may_name_the_whole_url_and_any_method(jobs):
    await jobs.start("")
    await jobs.ping("", "--request-target", f"http://127.0.0.1:{jobs.port}/ping/{jobs.key}/backup/fail", "-X", "REPORT")
    assert await jobs.standing() == ("failed", True)


async def test_a_fault_of_the_bridge_gets_a_status_that_curl_tries_again(jobs, monkeypatch):
    await jobs.start("")
    monkeypatch.setattr(adapter.Records, "take", None)
    assert (await jobs.curl("/ping/KEY/backup")).status == 500


async def test_the_key_reaches_no_log_topic_or_file_of_the_bridge(jobs, caplog):
    caplog.set_level(logging.DEBUG)
    await jobs.start("")
    await jobs.ping("/fail", "-d", f"+ curl /ping/{jobs.key}/backup {'.' * 9960}{jobs.key}")
    await jobs.curl("/ping/KEY/other")
    assert (await jobs.curl("/ping/KEY/backup", "-X", "NO METHOD")).status == 400
    await jobs.home.flush()
    stored = b"".join(path.read_bytes() for path in jobs.home.folder.glob("data/*.db*"))
    logged = [each.getMessage() + str(each.exc_info) for each in caplog.records if each.name != "asyncio"]
    assert "[secret]" in str(jobs.home.posted)
    assert jobs.key[:6] not in f"{logged} {jobs.home.posted} {stored} {await jobs.home.ask('checkin/list')}"


async def test_ok_is_said_only_of_what_is_on_disk(jobs):
    await jobs.start("")
    jobs.home.core.database.path.unlink()
    assert await jobs.curl("/ping/KEY/backup/fail") == (503, "not saved")
    assert jobs.told() == ["alert"]


async def test_idle_connections_cannot_lock_a_job_out(jobs, monkeypatch):
    monkeypatch.setattr(adapter, "MAX_CONNECTIONS", 4)
    await jobs.start("")
    with ExitStack() as stack:
        idle = [stack.enter_context(socket.create_connection(("127.0.0.1", jobs.port), 30)) for _ in range(10)]
        await jobs.ping()
        assert idle[0].recv(1) == b""


async def test_a_body_that_never_ends_is_cut_off_and_counts_for_nothing(jobs):
    await jobs.start("")
    reader, writer = await asyncio.open_connection("127.0.0.1", jobs.port)
    head = f"POST /ping/{jobs.key}/backup HTTP/1.1\r\nHost: bridge\r\nExpect: 100-continue\r\nContent-Length: 99"
    writer.write(f"{head}\r\n\r\nshort".encode())
    assert await reader.readuntil(b"\r\n\r\n") == b"HTTP/1.1 100 Continue\r\n\r\n"
    await jobs.home.advance("30s")
    assert await reader.read() == b""
    writer.close()
    assert (await jobs.listed())["pings"] == 0


async def test_a_port_that_is_taken_is_a_problem_and_blames_no_job(jobs):
    with socket.create_server(("127.0.0.1", jobs.port)):
        await jobs.start("schedule: every 1m, grace: 1m")
        await jobs.home.advance("5m")
        assert "Address already in use" in jobs.home.problem_notices("checkins")[0]["message"]
        assert jobs.state() == "unknown"
    await jobs.home.advance("10s")
    await jobs.ping()
    assert (jobs.state(), jobs.told()) == ("ok", [])


async def test_a_new_key_takes_effect_without_a_restart(jobs):
    await jobs.start("")
    await jobs.ping()
    await jobs.home.reload(jobs.home.config_path.read_text().replace(jobs.key, "another-key"))
    assert await jobs.curl("/ping/another-key/backup", "--retry", "3", "--retry-all-errors") == (200, "OK")
    assert (await jobs.curl("/ping/KEY/backup")).status == 404


@pytest.mark.parametrize(
    ("line", "mistake"),
    [
        ("checkins: {key: hunter.2345}", "must be 8 to 128 letters"),
        ("checkins: {port: 8098}", "key"),
        ("jobs: {a: {schedule: manual, message: x, watch: {b: {checkin: My NAS}}}}", "part of an address"),
        ("jobs: {a: {schedule: manual, message: x, watch: {b: {checkin: b, schedule: 1d}}}}", "write 'every 1d'"),
        ("jobs: {a: {schedule: manual, message: x, watch: {b: {checkin: b, schedule: sunset}}}}", "an interval or"),
        ("jobs: {a: {schedule: manual, message: x, watch: {b: {checkin: b, schedule: manual}}}}", "an interval or"),
        ("heartbeat: {tasks: [{name: a, when: b.down, watch: {b: {checkin: b, schedule: 9d after done}}}]}", "clock"),
        ("heartbeat: {tasks: [{name: a, when: b, watch: {b: {checkin: b, field: dwn}}}]}", "one of status, down"),
        ("heartbeat: {tasks: [{name: a, when: not b, watch: {b: {checkin: b}}}]}", "always true.*`b.down`"),
    ],
)
def test_a_mistake_is_named_with_its_line(tmp_path, line, mistake):
    (tmp_path / "config.yaml").write_text(line)
    with pytest.raises(ConfigError, match=f"config.yaml:1.*{mistake}") as raised:
        load_config(tmp_path / "config.yaml")
    assert "hunter" not in str(raised.value)
