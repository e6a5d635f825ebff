"""Sentences through the real process and Granite 3.3 2B. Opt in with MODEL_RIG=1."""

import json
import subprocess

from tests.support.model_rig import OPT_IN, SECONDS_TO_INSTALL, served

pytestmark = OPT_IN


def test_granite_gets_most_held_out_sentences_right_and_few_wrong(installation, broker):
    with served("granite", "granite") as server:
        granite = {"base_url": str(server.base_url.join("/v1")), "model": "granite", "timeout": "10m"}
        installation.configure(f"models: {json.dumps({'main': granite})}")
        command = [*installation.command, "--config", installation.config_path, "doctor", "--words", "--held-out"]
        report = subprocess.check_output([*command, "--json"], env=installation.env, timeout=SECONDS_TO_INSTALL)
    score = json.loads(report)["words"]
    print(score)
    assert score["right"] >= 0.75 * len(score["tried"])
    assert score["wrong"] <= 0.05 * len(score["tried"])
