"""What `allow` grants to all that is not config.yaml. Each refusal names the line that would grant it."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import replace
from fnmatch import fnmatchcase

from bridge.config.homeassistant import HomeAssistantAction
from bridge.config.job import RESERVED_IDS, Job
from bridge.config.settings import Settings
from cron.errors import CodedError
from cron.run import RunError
from heartbeat.values.topics import covers, overlaps
from heartbeat.values.watch import Watch


class Refused(RunError, CodedError):
    code = "refused"


class Permissions:
    def __init__(self, settings: Settings) -> None:
        self._allow = settings.allow
        self._owners_jobs = settings.jobs
        self._private = (settings.mqtt.base_topic, settings.homeassistant.discovery_prefix)

    def check_job(self, job: Job) -> None:
        if job.trusted:
            return
        if job.heartbeat:
            raise Refused("only config.yaml can define a heartbeat")
        if job.publish:
            self.check_publish(job.publish.topic)
        if job.action:
            self.check_call(job.action)
        for watch in (watch for watch in job.watch.values() if not watch.grants):  # `allow` could not limit it
            what = f"cannot watch by '{watch.main_key}'"
            raise Refused(f"a job that is not in config.yaml {what}; name a topic or an entity")
        self.check_watches(job.watch)
        if job.image:
            self.check_entity(job.image)
        for button in job.buttons:
            self.check_run(button.run)

    def check_run(self, job_id: str) -> None:
        """Lets a button or an escalation run a job of config.yaml only if a job file could do the same."""
        if job_id in RESERVED_IDS:
            raise Refused("only config.yaml can have a built-in job run")
        if job := self._owners_jobs.get(job_id):
            self.check_job(replace(job, trusted=False, buttons=()))

    def check_watches(self, watches: Mapping[str, Watch]) -> None:
        for watch in watches.values():
            for key, name in watch.grants:
                if key == "read":
                    self.check_read(name)
                else:
                    _check_name(key, getattr(self._allow, key), name)

    def check_call(self, call: HomeAssistantAction) -> None:
        self.check_action(call.action)
        if call.target.keys() - {"entity_id"} or "all" in call.target.get("entity_id", ()):
            raise Refused("name each entity by its id: only config.yaml can target an area, a device, a label or all")
        for entity in call.entities:
            self.check_control(entity)

    def check_read(self, topic_filter: str) -> None:
        self._check_topic("read", self._allow.read, topic_filter)

    def check_publish(self, topic: str) -> None:
        self._check_topic("publish", self._allow.publish, topic)

    def check_entity(self, entity: str) -> None:
        """`entity` may be a glob, if all that it can match is allowed."""
        _check_name("entities", self._allow.entities, entity)

    def check_control(self, entity: str) -> None:
        _check_name("control", self._allow.control, entity)

    def check_action(self, action: str) -> None:
        _check_name("actions", self._allow.actions, action)

    def _check_topic(self, key: str, granted: Iterable[str], topic: str) -> None:
        for prefix in self._private:
            if overlaps(f"{prefix}/#", topic):
                raise Refused(f"'{topic}' reaches into {prefix}/, which only config.yaml can use")
        if not any(covers(each, topic) for each in granted):
            raise refusal(key, topic)


def refusal(key: str, name: str) -> Refused:
    line = f"allow: {{{key}: [{json.dumps(name, ensure_ascii=False)}]}}"
    return Refused(f"'{name}' is not in allow.{key}; this line in config.yaml would grant it: {line}")


def _check_name(key: str, granted: Iterable[str], name: str) -> None:
    # Only a '*' of the owner's can stand for a wildcard in `name`: a '?' would let 'a*' pass for 'a?'.
    is_glob = any(character in name for character in "*?[")
    patterns = [each for each in granted if not (is_glob and each != name and ("?" in each or "[" in each))]
    if name not in patterns and ("[" in name or not any(fnmatchcase(name, each) for each in patterns)):
        raise refusal(key, name)
