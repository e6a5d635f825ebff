"""Sentences through the real process and Granite 3.3. Opt in with MODEL_RIG=1."""

import json
import subprocess

import pytest

from tests.support.model_rig import OPT_IN, SECONDS_TO_INSTALL, served

pytestmark = OPT_IN


@pytest.mark.xfail(raises=AssertionError, reason="both miss their targets; docs/internals/measurements.md has how far")
@pytest.mark.parametrize(("model", "right", "wrong"), [("granite", 0.75, 0.05), ("granite8", 0.9, 0.03)])
def test_granite_gets_most_held_out_sentences_right_and_few_wrong(installation, broker, model, right, wrong):
    with served(model, model) as server:
        granite = {"base_url": str(server.base_url.join("/v1")), "model": model, "timeout": "10m"}
        installation.configure(f"models: {json.dumps({'main': granite})}")
        command = [*installation.command, "--config", installation.config_path, "doctor", "--words", "--held-out"]
        report = subprocess.check_output([*command, "--json"], env=installation.env, timeout=SECONDS_TO_INSTALL)
    score = json.loads(report)["words"]
    print(score)
    assert score["right"] >= right * len(score["tried"])
    assert score["wrong"] <= wrong * len(score["tried"])
