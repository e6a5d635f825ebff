"""The real process against real model servers. Opt in with MODEL_RIG=1.

SmolLM2 is too small to judge anything, so it shows only that the protocol works and that bad replies stay visible.
Granite shows how well a small model judges.
"""

import json
import re
import subprocess

import pytest

from tests.support.brokers import eventually
from tests.support.model import raw
from tests.support.model_rig import OPT_IN, SECONDS_TO_ANSWER, served

pytestmark = OPT_IN


@pytest.fixture(scope="module", params=["llama.cpp", "ollama"])
def server(request):
    with served(request.param, "smol") as client:
        yield client


@pytest.fixture
def said(server, model):
    """What the real server answered. The scripted one only passes requests on, so that the test can see this."""
    bodies = []

    def pass_on(request):
        response = server.post(request.path, json=request.body)
        bodies.append(response.text)
        print(request.path, response.status_code, response.text[:700])
        return raw(response.text, response.status_code)

    model.always(pass_on)
    return bodies


@pytest.fixture
def run(installation, broker, model, said):
    def run(job, config, values=None, **keys):
        listener = broker.client()
        for topic, payload in (values or {}).items():
            listener.publish(f"/{topic}", payload, retain=True)
        smol = model.config(model="smol", options={"max_tokens": 70, "temperature": 0}, **keys)
        installation.start(f"models: {json.dumps({'main': smol})}\n{config}")
        listener.wait("bridge/state", state="online")
        if values:
            eventually(lambda: " ago)" in str(listener.request("job/preview", id=job)), "the watched values")
        run_id = listener.request("job/run", id=job)["data"]["run_id"]
        (result,) = eventually(lambda: listener.on(f"job/{job}/result", run_id=run_id), job, SECONDS_TO_ANSWER)
        listener.wait(f"job/{job}/decision", run_id=run_id)
        print(result)
        return result, listener

    return run


@pytest.mark.parametrize("api", ["chat", "responses"])
def test_a_prompt_job_delivers_the_models_words(run, said, api):
    job = "{schedule: '@yearly', prompt: 'What is the capital of France?', tools: [], notify: always}"
    result, listener = run("ask", f"jobs: {{ask: {job}}}", api=api)
    assert result["status"] == "ok"
    assert listener.wait("notify/default")["message"] == result["output"]
    assert re.search(r"\w+", result["output"])[0] in said[-1]
    assert result["usage"]["input_tokens"] > 0 < result["usage"]["output_tokens"]


def test_a_prompt_job_with_tools_answers_or_says_why_not(run, model):
    result, listener = run("ask", "jobs: {ask: {schedule: '@yearly', prompt: Read the file note.md., max_steps: 3}}")
    assert "read_file" in model.requests[0].tools
    assert result["status"] == "ok" or re.search("unusable|no answer|tool|steps", result["error"])
    assert not [each for each in listener.on("notify/+") if each["message"].startswith(("<tool_call", '{"name"'))]


def test_a_heartbeat_gives_the_models_verdict_or_an_honest_unknown(run, said):
    task = "{name: freezer, prompt: Is the food at risk, watch: {celsius: freezer/temperature}}"
    result, listener = run("heartbeat", f"heartbeat: {{every: 1d, tasks: [{task}]}}", {"freezer/temperature": "-2"})
    (check,) = listener.request("check/list")["data"]["checks"]
    print(check)
    assert result["usage"]["calls"] > 0
    if check["status"] == "unknown":
        assert re.search("unusable|no answer|left it out|could not tell|only repeated", check["message"])
    else:
        fine, problem = r"(?s)freezer.*status\W+(ok|notice)|all is fine", r"status\W+alert|there is a problem"
        assert re.search(fine if check["status"] == "ok" else problem, said[-1], re.I)


def test_long_data_is_trimmed_to_what_the_server_reads_whole(run, said):
    job = "{schedule: '@yearly', prompt: Say hello., watch: {log: boiler/log}, tools: [], notify: always}"
    log = " ".join(f"{minute}: {minute * 1.37:.2f}" for minute in range(1500))
    result, _ = run("ask", f"jobs: {{ask: {job}}}", {"boiler/log": log}, context=1024)
    assert any("trimmed" in warning for warning in result["warnings"])
    assert 400 < json.loads(said[-1])["usage"]["prompt_tokens"] < 1024


def test_doctor_finds_a_way_to_get_an_answer(installation, broker, model, said):
    smol = model.config(model="smol", options={"max_tokens": 40, "temperature": 0})
    installation.configure(f"models: {json.dumps({'main': smol})}")
    command = [*installation.command, "--config", installation.config_path, "doctor"]
    report = subprocess.check_output(command, env=installation.env, text=True, timeout=SECONDS_TO_ANSWER)
    print(report)
    assert "gives structured answers by" in report


def test_granite_is_found_to_be_small_and_judges_the_held_out_cases(installation, broker):
    with served("granite", "granite") as client:
        granite = {"base_url": str(client.base_url.join("/v1")), "model": "granite", "timeout": "10m"}
        installation.configure(f"models: {json.dumps({'main': granite})}")
        command = [*installation.command, "--config", installation.config_path, "doctor", "--held-out", "--json"]
        report = subprocess.run(command, env=installation.env, text=True, stdout=subprocess.PIPE, check=False).stdout
    print(report)
    score = json.loads(report)["judge"]
    assert (score["small"], score["error"]) == (True, None)
    # The margins are for other processors and versions, whose rounding changes some answers.
    assert len(score["cases"]) == 20
    assert score["missed"] <= 3
    assert score["no_verdict"] <= 3
    if score["right"] < 15:
        pytest.xfail(f"only {score['right']} of 20 are right, and guessing gets 10; see docs/judging.md")
