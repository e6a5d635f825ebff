"""The heartbeat on the real process, through a real broker."""

import json

from tests.support.model import call

CHECKLIST = """
tasks:
- name: Leak
  watch: {wet: {topic: z/sink, field: water_leak}}
  when: wet
  message: Water under the sink.
"""


def test_an_alert_is_told_once_through_edits_commands_and_a_crash(installation, broker):
    listener = broker.client()
    installation.start("allow: {read: [z/#]}\nheartbeat:")
    installation.write("workspace/HEARTBEAT.md", CHECKLIST)
    listener.wait("check/leak/state", status="unknown")
    listener.publish("/z/sink", {"water_leak": True}, retain=True)
    alert = listener.wait("notify/default", kind="alert", check="leak", message="Water under the sink.")
    assert listener.wait("job/heartbeat/decision", run_id=alert["run_id"])["rule"] == "alert"
    listener.wait("bridge/health", open_alerts=1)
    assert "Water under the sink." in installation.run("alert", "list").stdout

    installation.kill()
    assert installation.json("alert", "ack", "leak")["alerts"][0]["acknowledged"]
    installation.start()
    assert installation.json("alert", "snooze", "leak", "4h")["alerts"][0]["snoozed_until"]
    listener.publish("/z/sink", b"\xff\x00" * 200_000)
    listener.publish("/z/sink", {"water_leak": False})
    listener.wait("check/leak/state", status="ok")
    assert {each["id"] for each in listener.on("notify/default")} == {alert["id"]}


def test_a_checklist_is_explained_previewed_and_judged(installation, broker, model):
    listener = broker.client()
    installation.write("workspace/HEARTBEAT.md", "## At 08:00\n- Is the garage open?\n")
    installation.configure(f"models: {json.dumps({'main': model.config()})}\nheartbeat: {{every: 1s}}")
    explained = installation.run("check").stdout
    assert "asks the model at each beat" in explained and "HEARTBEAT.md:1: nothing enforces" in explained
    assert "- Is the garage open?" in installation.run("job", "preview", "heartbeat").stdout

    model.always(call("report", checks=[{"check": "checklist", "status": "alert", "message": "It is open."}]))
    installation.start()
    listener.wait("job/heartbeat/decision", rule="already_open")
    assert [each["message"] for each in listener.on("notify/default")] == ["It is open."]
