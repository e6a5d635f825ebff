"""Checks a draft against this installation: its models, skills, permissions and channels."""

import re
from collections.abc import Iterator

from bridge.config.channels import RECIPIENT
from bridge.config.load import Config
from bridge.importers.source import ImportSource, JobDraft, listed

_NEED_NO_ENTRY = ("none", "local", "last", "default")
_SLACK_ID = re.compile(r"slack:[CDG][A-Z0-9]{8,}\b")


def match_model(draft: JobDraft, config: Config) -> None:
    """A job must not move to another model unasked: that one may cost more, or lie outside the house."""
    if draft.model is None:
        return
    spellings = (draft.model, draft.model.partition("/")[2])  # OpenClaw puts the provider first
    for name, model in config.models.items():
        same_server = draft.model_url is None or draft.model_url.rstrip("/") == model.base_url
        if name == draft.model or (model.model in spellings and same_server):
            draft.set(model=name)
            return
    draft.pauses.append(
        f"its model {draft.model[:100]} is not under 'models'; add it and set 'model', or do without for the default"
    )


def check_skills(draft: JobDraft, source: ImportSource, config: Config) -> None:
    coming = {file.name for file in source.files} if "skills" in draft.keys else set()
    files = {skill: f"skills/{skill}/SKILL.md" for skill in draft.keys.get("skills", ())}
    missing = [skill for skill, file in files.items() if file not in coming and not _exists(config, file)]
    if missing:
        draft.pauses.append(f"skills that are missing: {listed(missing)}; put them into the workspace's skills/")


def _exists(config: Config, name: str) -> bool:
    try:
        return (config.workspace / name).is_file()
    except OSError:  # such as a name that is too long
        return False


def what_is_missing(drafts: list[JobDraft], config: Config) -> Iterator[str]:
    """What config.yaml still needs before these jobs do what they did."""
    keys = {key for draft in drafts for key in draft.keys}
    if "prompt" in keys and not config.models:
        yield "Jobs with a prompt need a model under 'models' in config.yaml. No keys were copied."
    if "prompt" in keys and not (config.allow.exec and config.allow.web):
        yield "Here the model has no shell and no web unless 'allow' grants them: allow: {exec: true, web: ['*']}."
    if "event" in keys and "heartbeat" not in config.jobs:
        yield "Jobs with an event need the 'heartbeat' section, since a beat is what reads the event."
    targets = {target for draft in drafts for target in _targets(draft)}
    channels = {target.partition(":")[0] for target in targets}
    if missing := sorted(channels - {*config.channels, *_NEED_NO_ENTRY}):
        yield f"Without an entry under 'channels', these are only published on MQTT: {listed(missing)}."
    fixed = tuple(f"{name}:" for name, each in config.channels.items() if each.url and RECIPIENT not in each.url)
    if ignored := sorted(target for target in targets if target.startswith(fixed)):
        yield f"These go where their channel's URL says, since it holds no {RECIPIENT}: {listed(ignored)}."
    slack = config.channels.get("slack")
    if any(map(_SLACK_ID.match, targets)) and f"+{RECIPIENT}" not in ((slack and slack.url) or ""):
        yield f"The Slack recipients are ids, which Apprise takes only after a '+': slack://TOKEN/+{RECIPIENT}."


def _targets(draft: JobDraft) -> list[str]:
    deliver = draft.keys.get("deliver", [])
    return [deliver] if isinstance(deliver, str) else deliver
