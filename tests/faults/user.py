"""The campaign's user, who keeps a config, asks for jobs, and sends each request again until it is answered."""

import itertools
import json
import time
from datetime import UTC, datetime

from tests.faults.evidence import Recurring, seconds
from tests.faults.wire import DEVICE
from tests.support.brokers import PATIENCE

SCRIPT = 'echo "$HEARTBEAT2MQTT_RUN_ID" >> started; sleep 0.7; echo Done.\n'
_ANCHOR = "2020-01-01T00:00:00+00:00"
_FAR_AHEAD = "2099-01-01T00:00:00+00:00"
_ASK_AGAIN_SECONDS = 0.4
_PASSING_REFUSALS = ("is stopping", "No space left", "File too large", "disk")
_MAX_KEPT = 30


def action(kind, job_id):
    return {
        "message": {"message": f"This is {job_id}."},
        "script": {"script": "work.sh"},
        "publish": {"publish": {"topic": DEVICE, "payload": job_id}},
        "prompt": {"prompt": "Say something.", "timeout": "3s"},
        "tool": {"prompt": f"Switch <{job_id}>.", "timeout": "20s"},
    }[kind]


class User:
    def __init__(self, client, evidence, random, clock):
        self._client, self._evidence, self._random, self._clock = client, evidence, random, clock
        self._numbers = itertools.count(1)
        self._unanswered = {}
        self._config_jobs = {}
        self.keepalive = 1
        for kind, period in ("message", 1), ("script", 2), ("publish", 1), ("prompt", 3):
            self._config_jobs[f"cron-{kind}"] = self._recurring(f"cron-{kind}", kind, period, elapsed=False)
        self.add_to_config("marker")

    def config(self, broker_url, model):
        """As JSON, so that half of the file is never a valid config with fewer jobs."""
        check = {"name": "leak", "watch": {"wet": "sensor/leak"}, "when": "wet > 0", "message": "A leak."}
        settings = {
            "timezone": "UTC",
            "data_dir": "disk/data",
            "jobs_dir": "disk/jobs.d",
            "mqtt": {"url": broker_url, "keepalive": f"{self.keepalive}s"},
            "models": {"main": model.config()},
            "allow": {"publish": [DEVICE]},
            "heartbeat": {"every": "1h", "tasks": [check]},
        }
        return json.dumps(settings | {"jobs": self._config_jobs}, indent=1)

    def add_to_config(self, job_id=None):
        job_id = job_id or f"saved-{next(self._numbers)}"
        self._config_jobs[job_id] = {"schedule": _FAR_AHEAD, **action("message", job_id)}
        self._evidence.definitions[job_id] = self._config_jobs[job_id]
        self._evidence.kept.add(job_id)
        self._evidence.in_config.update(self._config_jobs)
        return job_id

    def add_recurring_jobs(self):
        for kind, period in ("message", 1), ("script", 1), ("publish", 2), ("prompt", 2):
            self._order("job/add", id=f"every-{kind}", **self._recurring(f"every-{kind}", kind, period, elapsed=True))

    def one_shot_file(self):
        job_id, due = f"typed-{next(self._numbers)}", int(self._clock.now()) + 2
        definition = {"schedule": datetime.fromtimestamp(due, UTC).isoformat(), **action("publish", job_id)}
        self._evidence.definitions[job_id], self._evidence.one_shots[job_id] = definition, due
        return job_id, definition

    def make_plans(self):
        """A round's requests. None is sent yet."""
        for kind in ("message", "script", "publish", "tool"):
            job_id, delay = f"{kind}-{next(self._numbers)}", self._random.randint(1, 3)
            self._order("job/add", id=job_id, schedule=f"in {delay}s", **action(kind, job_id))
        kept = sorted(self._evidence.kept - self._evidence.in_config)
        if kept:
            verb = "remove" if len(kept) >= _MAX_KEPT else self._random.choice(["pause", "pause", "remove"])
            self._order(f"job/{verb}", id=self._random.choice(kept))
        job_id = f"kept-{next(self._numbers)}"
        self._order("job/add", id=job_id, schedule=_FAR_AHEAD, **action("message", job_id))
        self._evidence.sensor_changes += 1

    def send(self):
        if self._client.subscribed.is_set():
            self._client.publish("/sensor/leak", self._evidence.sensor_changes % 2)
            for transaction, (name, body) in self._unanswered.items():
                self._client.publish(f"bridge/request/{name}", body | {"transaction": transaction})

    def insist(self, meanwhile):
        """Returns the last answer's data, once each request has one."""
        give_up, sent, data = time.monotonic() + 2 * PATIENCE, 0, None
        while self._unanswered:
            assert time.monotonic() < give_up, f"no answer to {list(self._unanswered.values())}"
            meanwhile()
            if time.monotonic() - sent > _ASK_AGAIN_SECONDS:
                self.send()
                sent = time.monotonic()
            time.sleep(0.02)
            while self._client.heard:
                data = self._take(self._client.heard.pop(0).payload) or data
        return data

    def ask(self, name, meanwhile, **body):
        self.insist(meanwhile)
        self._order(name, **body)
        return self.insist(meanwhile)

    def _recurring(self, job_id, kind, period, *, elapsed):
        every = {"schedule": f"every {period}s", "anchor": _ANCHOR}
        definition = (every if elapsed else {"schedule": f"*/{period} * * * * *"}) | action(kind, job_id)
        self._evidence.definitions[job_id] = definition
        self._evidence.recurring[job_id] = Recurring(period, elapsed)
        return definition

    def _order(self, name, /, **body):
        self._unanswered[f"t{next(self._numbers)}"] = name, body

    def _take(self, response):
        error = response.get("error", "")
        if response["transaction"] not in self._unanswered or any(words in error for words in _PASSING_REFUSALS):
            return None
        name, body = self._unanswered.pop(response["transaction"])
        if error:
            self._evidence.refusals.append(f"{name} {body}: {error}")
        else:
            self._note_accepted(name, body, response["data"])
        return response["data"]

    def _note_accepted(self, name, body, data):
        evidence, job_id = self._evidence, body.get("id")
        if name == "job/add" and job_id not in evidence.recurring:
            evidence.definitions[job_id] = {key: body[key] for key in body if key != "id"}
            if body["schedule"] == _FAR_AHEAD:
                evidence.kept.add(job_id)
            else:
                evidence.one_shots[job_id] = seconds(data["schedule"])
        elif name == "job/pause":
            evidence.paused.add(job_id)
        elif name == "job/remove":
            evidence.kept.discard(job_id)
            evidence.removed.add(job_id)
