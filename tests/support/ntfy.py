"""The real ntfy server on loopback, and a phone that reads its topics and presses buttons."""

import functools
import json
import os
import subprocess
import urllib.request

import pytest
import yaml

from tests.support.brokers import PATIENCE, eventually, free_port, is_listening
from tests.support.process import ROOT

RUN = ROOT / "tests/rigs/ntfy/run"
PASSWORD = "sesame-99"
TOKEN = "tk_0123456789abcdefghijklmnopqrs"
PRIVATE = {"default": "deny-all", "access": ["everyone:heartbeat2mqtt-*:write-only"]}
# ntfy can mix up the logins of requests that come from one address at once, so the phone claims addresses of its own.
_READER = {"Authorization": f"Bearer {TOKEN}", "X-Forwarded-For": "127.0.0.2"}
_PRESSER = {"X-Forwarded-For": "127.0.0.3"}
_PASSWORD_HASH = "$2a$10$QiMU9ML9rpY8Km4lLc0nvuMUnNl1Wyqe1D9qq7ivXnyChHosAaili"


@functools.cache
def install():
    """Installs ntfy unless it is there. Returns what went wrong, or None."""
    done = subprocess.run([RUN, "--help"], capture_output=True, text=True)
    return f"ntfy could not be installed: {done.stderr[-1000:]}" if done.returncode else None


class Ntfy:
    """The user `ann` may use every topic, and `access` has the rules for everyone else."""

    def __init__(self, folder):
        folder.mkdir()
        self.folder, self.port = folder, free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.url = f"http://{self.address}"
        self._process = None

    def start(self, default="read-write", access=(), **settings):
        settings = {name.replace("_", "-"): value for name, value in settings.items()} | {
            "listen-http": self.address,
            "behind-proxy": True,
            "base-url": self.url,
            "cache-file": str(self.folder / "cache.db"),
            "attachment-cache-dir": str(self.folder / "attachments"),
            "auth-file": str(self.folder / "users.db"),
            "auth-default-access": default,
            "auth-users": [f"ann:{_PASSWORD_HASH}:user"],
            "auth-tokens": [f"ann:{TOKEN}"],
            "auth-access": ["ann:*:rw", *access],
        }
        settings.setdefault("visitor-request-limit-burst", 100_000)
        (self.folder / "server.yml").write_text(yaml.safe_dump(settings))
        with (self.folder / "log").open("a") as log:
            self._process = subprocess.Popen([RUN, "serve", "--config", self.folder / "server.yml"], stderr=log)
        eventually(lambda: is_listening(self.port), "ntfy")
        return self

    def stop(self):
        if self._process:
            self._process.kill()
            self._process.wait()

    def messages(self, topic="home", since="all"):
        request = urllib.request.Request(f"{self.url}/{topic}/json?poll=1&since={since}", None, _READER)
        with urllib.request.urlopen(request, timeout=PATIENCE) as response:
            return [json.loads(line) for line in response]

    def press(self, message, label):
        """Does what the app does for that button, which is without the app's own login."""
        [action] = [each for each in message["actions"] if each["label"] == label]
        request = urllib.request.Request(action["url"], action["body"].encode(), action.get("headers", {}) | _PRESSER)
        urllib.request.urlopen(request, timeout=PATIENCE).close()


@pytest.fixture
def ntfy(tmp_path):
    """One that has not been started."""
    if problem := install():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(problem)
    server = Ntfy(tmp_path / "ntfy")
    yield server
    server.stop()
