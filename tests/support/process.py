"""The real command, as a process of its own."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.brokers import PATIENCE, eventually
from tests.support.home import Folder

ROOT = Path(__file__).parents[2]


class Installation(Folder):
    def __init__(self, folder, broker):
        super().__init__(folder, broker)
        folder.mkdir(parents=True, exist_ok=True)
        self.env = os.environ | {"PYTHONPATH": str(ROOT)}
        self.command = [sys.executable, "-m", "bridge"]
        self.process = None

    @property
    def log(self):
        return (self.folder / "bridge.log").read_text()

    def start(self, config=None, *, wait=True, **options):
        if config is not None:
            self.configure(config)
        with (self.folder / "bridge.log").open("a") as log:
            connections = self.log.count(" is connected")
            self.process = subprocess.Popen(
                [*self.command, "run"], cwd=self.folder, env=self.env, stdout=log, stderr=log, **options
            )
        if wait:
            self.wait_for_log(" is connected", connections + 1)
        return self

    def wait_for_log(self, text, count=1):
        eventually(lambda: self.log.count(text) >= count or self.process.poll() is not None, lambda: self.log)
        assert self.log.count(text) >= count, self.log

    def stop(self, number=signal.SIGTERM):
        self.process.send_signal(number)
        return self.process.wait(PATIENCE)

    def kill(self):
        return self.stop(signal.SIGKILL)

    def run(self, *arguments, status=0, **options):
        done = subprocess.run(
            [*self.command, *arguments],
            cwd=self.folder,
            env=self.env,
            capture_output=True,
            text=True,
            timeout=2 * PATIENCE,
            **options,
        )
        assert done.returncode == status, done.stdout + done.stderr
        assert "Traceback" not in done.stderr, done.stderr
        return done

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options).stdout)


@pytest.fixture
def installation(tmp_path, idle_broker):
    """It has a broker's address, but only the `broker` fixture starts that broker."""
    installation = Installation(tmp_path / "home", idle_broker)
    yield installation
    if installation.process and installation.process.poll() is None:
        installation.kill()
