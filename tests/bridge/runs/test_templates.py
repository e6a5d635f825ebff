"""Templates in a job's action, and the jobs that an alert runs."""

import json

import pytest

from bridge.config.mistakes import ConfigError
from heartbeat.events import AlertFacts

LEAK = """
heartbeat:
  tasks:
  - name: Leak
    watch: {wet: z/+/leak}
    for_each: wet
    when: value == 1
    message: 'Water at "{{ label }}"'
    escalate: {run: say}
"""
ALERT = AlertFacts("Water!", "z/sink/leak", "sink", "leak")


def say(payload, options=""):
    return f"jobs:\n  say:\n    schedule: manual\n    publish: {{topic: out/say, payload: {payload}}}\n    {options}\n"


@pytest.fixture
def sent(home, monkeypatch):
    """The payloads that reach the broker's client."""
    from bridge.mqtt.broker import Broker

    payloads, publish = [], Broker.publish

    async def noting(self, topic, payload, **options):
        if topic == "out/say":
            payloads.append(payload)
        return await publish(self, topic, payload, **options)

    monkeypatch.setattr(Broker, "publish", noting)
    return payloads


@pytest.mark.parametrize("payload", ["{text: 'Is {{ t }}', level: 3}", """'{"text": "Is {{ t }}", "level": 3}'"""])
async def test_a_value_stays_text_inside_its_own_string(home, sent, payload):
    await home.start(say(payload, "watch: {t: z/t}"))
    await home.publish("z/t", 'x", "level": {{ 7 * 7 }}')
    await home.ask("job/run", id="say")
    assert list(map(json.loads, sent)) == [{"text": 'Is x", "level": {{ 7 * 7 }}', "level": 3}]


async def test_a_payload_that_is_no_json_is_one_template(home, sent):
    await home.start(say("""'{"level": {{ t * 2 }} }'""", "watch: {t: z/t}"))
    await home.publish("z/t", 4)
    await home.ask("job/run", id="say")
    assert sent == ['{"level": 8 }']


async def test_braces_stay_in_a_job_with_nothing_to_fill_in(home, sent):
    await home.start(say("""'{{ states("x") }}'"""))
    await home.ask("job/run", id="say")
    assert sent == ['{{ states("x") }}']


async def test_a_failed_template_sends_nothing(home, sent):
    await home.start(say("'{{ t + 1 }}'", "watch: {t: z/t}"))
    await home.ask("job/run", id="say")
    assert ("template failed" in home.results("say")[0]["error"], sent) == (True, [])


async def test_an_unknown_name_is_a_mistake_with_its_line(home):
    with pytest.raises(ConfigError, match=r"config.yaml:\d+.*payload.*unknown name 'tt'"):
        await home.start(say("{text: '{{ tt }}'}", "watch: {t: z/t}"))


async def test_each_of_two_alerts_that_come_together_gets_its_run(home, sent):
    await home.start(
        LEAK + say("{say: '{{ alert.message }}', of: '{{ alert.check }} {{ alert.key }} {{ alert.label }}'}")
    )
    home.core.broker.send("z/sink/leak", "1")
    await home.publish("z/bath/leak", 1)
    await home.advance("1s")
    assert list(map(json.loads, sent)) == [
        {"say": 'Water at "sink"', "of": "leak z/sink/leak sink"},
        {"say": 'Water at "bath"', "of": "leak z/bath/leak bath"},
    ]


async def test_without_an_alert_its_fields_are_unknown(home, sent):
    await home.start(say("'{{ alert.label }}'"))
    await home.ask("job/run", id="say")
    home.core.runner.run_for_alert("say", None, "Ann")
    await home.settle()
    assert sent == ["unknown", "unknown"]
    assert [(each["trigger"], each.get("by")) for each in home.results("say")] == [("manual", None), ("manual", "Ann")]


async def test_runs_that_a_stop_cuts_short_keep_their_alerts_and_act_once(home, sent):
    await home.start(say("'{{ alert.label }}'"))
    home.core.runner.run_for_alert("say", ALERT, "Ann")
    home.core.runner.run_for_alert("say", ALERT._replace(label="bath"))
    home.core.runner.cancel("say", "so that it never takes a step")
    home.core.runner.abandon_all()
    await home.restart()
    await home.advance("1s")
    await home.restart()
    assert sorted(sent) == ["bath", "sink"]
    assert [each["by"] for each in home.results("say", status="ok", alert=ALERT._asdict())] == ["Ann"]


async def test_a_paused_job_is_skipped_and_one_that_is_gone_is_told_of(home, sent):
    await home.start(say("x"))
    await home.ask("job/pause", id="say")
    assert home.core.runner.run_for_alert("say", ALERT, "Ann").result.reason == "a button found it paused"
    assert home.core.runner.run_for_alert("gone", ALERT) is None
    await home.settle()
    assert ([each["kind"] for each in home.notifications()], sent) == (["failure"], [])


async def test_a_when_and_a_script_have_the_alert_at_hand(home):
    home.write("scripts/show.sh", 'echo "$HEARTBEAT2MQTT_ALERT"')
    await home.start("jobs: {show: {schedule: manual, script: show.sh, when: alert.label == 'sink'}}")
    home.core.runner.run_for_alert("show", ALERT._replace(label="bath"))
    result = await home.core.runner.run_for_alert("show", ALERT).ended()
    await home.settle()
    assert json.loads(result.output) == ALERT._asdict()
    assert [each["status"] for each in home.results("show")] == ["skipped", "ok"]
