"""What the bridge takes while it has nothing to do."""

import json
import time

from benchmarks.figures import Figure
from benchmarks.rig import installation
from benchmarks.usage import Usage, memory_mib
from bridge.health.gaps import ALIVE_FILE
from tests.support.model import ScriptedModel, say

IDLE_SECONDS, MODEL_CALLS = 30, 20


def measure(_):
    model = ScriptedModel().start()
    model.always(say("Wear a coat."))
    jobs = {"ask": {"schedule": "0 7 29 2 *", "prompt": "What should I wear?"}}
    config = f"models: {json.dumps({'main': model.config()})}\njobs: {json.dumps(jobs)}\nheartbeat: {{every: 1h}}"
    with installation() as home:
        home.write("workspace/HEARTBEAT.md", "# Heartbeat\n\n- Is the garage shut?\n")
        pid = home.start(config).process.pid
        time.sleep(3)
        usage, stamps = Usage(pid), _stamps(home)
        time.sleep(IDLE_SECONDS)
        yield Figure("Share of a core, idle", 100 * usage.cpu_seconds() / IDLE_SECONDS, "%", 0.1)
        yield Figure("Files written, idle", len(_stamps(home) - stamps), limit=0)
        yield Figure("Memory, idle", memory_mib(pid), "MiB", 50)
        for _ in range(MODEL_CALLS):
            assert home.json("job", "run", "ask")["run"]["status"] == "ok"
        yield Figure(f"Memory after {MODEL_CALLS} model calls", memory_mib(pid), "MiB", 85)
    model.stop()


def _stamps(home):
    """The sign of life is only a new time on a file."""
    return {(path, path.stat().st_mtime_ns) for path in home.folder.rglob("*") if path.name != ALIVE_FILE}
