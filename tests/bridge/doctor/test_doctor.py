import json
import socket

import pytest
from click.testing import CliRunner

from bridge.cli import main
from bridge.doctor import broker as broker_trial
from bridge.doctor.judge import load_cases
from bridge.doctor.words import load_sentences
from tests.support.brokers import free_port
from tests.support.model import call, error
from tests.support.words import STEPS, reading


@pytest.fixture
def doctor(installation):
    def doctor(config, *arguments, status=0):
        installation.configure(config)
        done = CliRunner().invoke(main, ["--config", installation.config_path, "doctor", *arguments])
        assert (done.exit_code, isinstance(done.exception, Exception)) == (status, False), done.output
        return json.loads(done.stdout) if "--json" in arguments else done.output

    return doctor


def models(**entries):
    return f"models: {json.dumps(entries)}"


def about(subject, report):
    return [finding for finding in report["findings"] if finding["subject"].startswith(subject)]


def capable(request):
    return call("report", lit=True) if request.tools else "hello"


def judging(status_for):
    """Passes the first trials, and gives each case the status that `status_for` chooses."""
    cases = iter(load_cases())

    def reply(request):
        if "Check `" not in request.text:
            return capable(request)
        case = next(cases)
        assert case.question.prompt in request.text
        assert case.question.values in request.text
        return call("report", checks=[{"check": case.question.id, "status": status_for(case), "message": "Look."}])

    return reply


def test_a_sound_setup_passes_and_leaves_no_files(doctor, installation, broker, model):
    model.always(capable)
    output = doctor(models(main=model.config()))
    assert "passed on a test message" in output
    assert "model main: it gives structured answers by a forced tool call" in output
    assert [path.name for path in installation.folder.iterdir()] == ["config.yaml"]


def test_a_broker_that_is_down_is_an_error_and_the_rest_is_still_tried(doctor, model):
    model.always(capable)
    report = doctor(models(main=model.config()), "--json", status=1)
    assert not report["ok"]
    assert [finding["status"] for finding in about("broker", report) + about("model", report)] == ["error", "ok", "ok"]


def test_a_refused_login_is_named(mosquitto, doctor, idle_broker):
    idle_broker.start("allow_anonymous false")
    assert "refused the login" in doctor("", status=1)


def test_an_acl_that_swallows_messages_is_found(mosquitto, doctor, idle_broker, tmp_path, monkeypatch):
    monkeypatch.setattr(broker_trial, "SECONDS_FOR_AN_ECHO", 0.2)
    (tmp_path / "acl").write_text("topic read #\n")
    idle_broker.start(f"allow_anonymous true\nacl_file {tmp_path / 'acl'}")
    assert "read and write heartbeat2mqtt/#" in doctor("", status=1)


def test_the_embedded_broker_is_tried_and_a_taken_port_is_named(doctor):
    port = free_port()
    config = f"mqtt: {{url: 'embedded://127.0.0.1:{port}'}}"
    assert "the embedded broker" in doctor(config)
    with socket.create_server(("127.0.0.1", port)):
        assert f"Port {port} is taken" in doctor(config, status=1)


def test_beside_a_running_bridge_it_disturbs_nothing_and_reports_the_budget(doctor, installation):
    config = f"mqtt: {{url: 'embedded://127.0.0.1:{free_port()}'}}\nbudget: {{tokens_per_day: 0}}"
    installation.start(config)
    assert [finding["status"] for finding in about("b", doctor(config, "--json"))] == ["ok", "warning"]
    assert installation.log.count(" is connected") == 1


def test_each_key_is_tried_and_none_is_shown(doctor, broker, model):
    model.always(lambda request: capable(request) if request.key == "good-key" else error(401, f"{request.key} is bad"))
    output = doctor(models(main=model.config(api_key=["stale-key", "good-key"])), status=1)
    assert "error    model main, key 1: the server answered 401: [secret] is bad" in output
    assert "ok       model main, key 2" in output


def test_a_fallback_does_not_hide_a_broken_model(doctor, broker, model):
    model.always(lambda request: error(404, "not found") if request.model == "typo" else capable(request))
    report = doctor(models(main=model.config(model="typo", fallback="spare"), spare=model.config()), "--json", status=1)
    assert [finding["status"] for finding in about("model", report)] == ["error", "ok", "ok"]


def test_a_server_without_tools_is_a_warning(doctor, broker, model):
    model.always(lambda request: error(400, "does not support tools") if request.tools else '{"lit": true}')
    assert "by a JSON schema, and its server refuses tools" in doctor(models(main=model.config()))


def test_a_model_that_gives_no_structured_answer_is_an_error(doctor, broker, model):
    model.always("hello")
    assert "gives no structured answer" in doctor(models(main=model.config()), status=1)


@pytest.mark.parametrize(
    ("status_for", "expected"),
    [
        (lambda case: "alert" if case.speak else "ok", (60, 0, 0, 0)),
        (lambda case: "ok", (30, 30, 0, 0)),
        (lambda case: "notice", (30, 0, 30, 0)),
        (lambda case: "unknown", (0, 0, 0, 60)),
    ],
)
def test_judge_counts_missed_alerts_and_false_alarms(doctor, broker, model, status_for, expected):
    model.always(judging(status_for))
    score = doctor(models(main=model.config()), "--judge", "--json")["judge"]
    assert (score["right"], score["missed"], score["false_alarms"], score["no_verdict"]) == expected
    assert score["usage"]["calls"] == len(score["cases"]) == 60
    assert [3 * score["held_out"][key] for key in ("right", "missed", "false_alarms", "no_verdict")] == list(expected)


@pytest.mark.parametrize(("name", "hints"), [("granite", 2), ("granite3.3:2b", 0)])
def test_a_model_of_unknown_size_that_cries_wolf_gets_the_hint(doctor, broker, model, name, hints):
    def reply(request):
        alert = {"checks": [{"check": "any", "status": "alert"}], "finding": "Hm.", "conclusion": "there is a problem"}
        return json.dumps(alert | {"lit": True}) if "response_format" in request.body else "hello"

    model.always(reply)
    output = " ".join(doctor(models(main=model.config(model=name)), "--held-out").split())
    assert "10 of 10 false alarms" in output
    assert output.count("`small: true`") == hints


def test_judge_can_keep_to_the_held_out_third(doctor, broker, model):
    model.always(lambda request: "HEARTBEAT_OK" if "Check `" in request.text else capable(request))
    output = doctor(models(main=model.config()) + "\nheartbeat: {mode: ack}", "--held-out")
    assert "held-out third: 10 of 20 right: 10 of 10 alerts missed" in output
    assert output.count(" right: ") == 1


def test_judge_uses_the_heartbeats_model_and_mode_and_shows_progress(doctor, broker, model):
    model.always(lambda request: "HEARTBEAT_OK" if "Check `" in request.text else capable(request))
    config = models(main=model.config(), small=model.config(model="small")) + "\nheartbeat: {model: small, mode: ack}"
    output = doctor(config, "--judge")
    assert "60/60" in output
    assert "30 of 30 alerts missed, 0 of 30 false alarms" in output
    assert {request.model for request in model.requests[-60:]} == {"small"}


def test_judge_stops_when_the_model_fails_and_gives_no_score(doctor, broker, model):
    model.always(lambda request: error(402, "No credit") if "Check `" in request.text else capable(request))
    output = doctor(models(main=model.config()), "--judge", status=1)
    assert "stopped after 0 cases: model 'main': the server answered 402: No credit" in output
    assert "missed" not in output


def test_judge_names_the_models_when_given_a_wrong_one(doctor, model):
    assert "The models are: main." in doctor(models(main=model.config()), "--judge", "--model", "mian", status=1)


def test_a_running_bridge_starts_with_the_way_that_doctor_found(doctor, installation, broker, model):
    model.always(lambda request: '{"lit": true}' if "response_format" in request.body else "hello")
    config, listener = models(main=model.config()), broker.client()
    installation.start(config)
    listener.wait("bridge/state", state="online")
    doctor(config)
    model.requests.clear()
    listener.request("agent/ask", prompt="Lit?", tools=[], schema={"properties": {"lit": {"type": "boolean"}}})
    assert ["response_format" in request.body for request in model.requests] == [True]


def test_it_reads_the_check_files_and_says_when_no_device_is_watched(doctor, installation, broker):
    config = "devices: {zigbee2mqtt: z}"
    assert [each["status"] for each in about("checks", doctor(config, "--json"))] == ["warning"]
    installation.write("checks.d/leak.yaml", "watch: {wet: {type: leak}}\nfor_each: wet\nwhen: value")
    assert "checks: 1 in config.yaml, checks.d" in doctor(config)
    installation.write("checks.d/leak.yaml", "watch: {wet: {type: leek}}\nfor_each: wet\nwhen: value")
    assert "checks.d/leak.yaml:1" in doctor(config, status=1)


def test_words_counts_the_refusals_of_a_model_that_agrees_with_nothing(doctor, broker, model):
    def reply(request):
        return reading()(request) if request.schema_name in STEPS else capable(request)

    model.always(reply)
    report = doctor(models(main=model.config()), "--words", "--held-out", "--json")
    assert "judge" not in report
    score, sentences = report["words"], load_sentences(held_out=True)
    impossible = [each for each in sentences if not each.answers]
    assert (len(score["tried"]), score["right"], score["wrong"]) == (len(sentences), len(impossible), 0)
