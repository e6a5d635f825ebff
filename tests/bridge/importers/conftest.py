import json
import shutil
from datetime import UTC, datetime
from pathlib import Path

import pytest
from click.testing import CliRunner

from bridge.cli import main
from bridge.importers.run_import import run_import

SAMPLES = Path(__file__).parent / "samples"
# Shortly after the samples were written, when all but one of their one-shots still lay ahead.
NOW = datetime(2026, 12, 25, 17, 20, tzinfo=UTC)


class Move:
    """An installation in Berlin, on a host in UTC, and a folder for the old tool."""

    now = NOW
    samples = SAMPLES

    def __init__(self, folder):
        self.folder, self.old = folder / "new", folder / "old"
        self.config = self.folder / "config.yaml"
        self.configure("")

    def configure(self, text):
        self.write(self.config, f"timezone: Europe/Berlin\n{text}")

    def write(self, path, content):
        path = self.old / path
        path.parent.mkdir(parents=True, exist_ok=True)
        content = content if isinstance(content, str | bytes) else json.dumps(content)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def copy(self, sample):
        return Path(shutil.copytree(SAMPLES / sample, self.old, dirs_exist_ok=True))

    def run(self, tool, path=None, **options):
        self.plan = run_import(tool, path or self.old, self.config, self.now, **options)
        return {row.name: row for row in self.plan.rows}

    def sample(self, name, **options):
        return self.run(name.split("/")[0].split("-")[0], SAMPLES / name, **options)

    def job(self, tool, **keys):
        """The row of a store with one job, which is a plain one but for `keys`."""
        self.write("cron/jobs.json", {"jobs": [self.plain(tool) | keys]})
        return next(iter(self.run(tool, dry_run=True).values()))

    def plain(self, tool):
        schedule = {"kind": "cron", "expr": "0 9 * * *"}
        return {"id": "a1", "name": "Plain", "schedule": schedule} | {
            "nanobot": {"payload": {"kind": "agent_turn", "message": "Hi"}},
            "hermes": {"prompt": "Hi"},
            "openclaw": {"sessionTarget": "isolated", "payload": {"kind": "agentTurn", "message": "Hi"}},
        }[tool]

    def command(self, *arguments, status=0):
        done = CliRunner().invoke(main, ["--config", str(self.config), *map(str, arguments)], catch_exceptions=False)
        assert done.exit_code == status, done.output
        return done.output

    def snapshot(self, folder=None):
        paths = (folder or self.folder).rglob("*")
        return {path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in paths}


@pytest.fixture
def move(tmp_path, monkeypatch):
    monkeypatch.setattr("bridge.importers.run_import.host_zone", lambda: UTC)
    return Move(tmp_path)
