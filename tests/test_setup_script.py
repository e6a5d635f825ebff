"""script/setup, with a pip that installs nothing and waits to be let go."""

import shutil
import subprocess

from tests.support.brokers import PATIENCE, eventually
from tests.support.process import ROOT

PYTHON = '#!/bin/sh\necho "$2" >>runs\nuntil [ -e go ]; do sleep 0.05; done\n'


def test_a_second_command_waits_for_the_installation_that_is_running(tmp_path):
    for folder in ("script", ".venv/bin"):
        (tmp_path / folder).mkdir(parents=True)
    for name in ("script/setup", "pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, tmp_path / name)
    for name in ("python", "pip"):
        (tmp_path / ".venv/bin" / name).write_text(PYTHON)
        (tmp_path / ".venv/bin" / name).chmod(0o755)
    first = subprocess.Popen([tmp_path / "script/setup"])
    try:
        eventually((tmp_path / "runs").exists)
        second = subprocess.Popen([tmp_path / "script/setup"], stderr=subprocess.PIPE, text=True)
        assert "Waiting for the installation" in second.stderr.readline()
    finally:
        (tmp_path / "go").touch()
    assert (first.wait(PATIENCE), second.communicate(timeout=PATIENCE)[1], second.returncode) == (0, "", 0)
    assert (tmp_path / "runs").read_text() == "pip\n"
