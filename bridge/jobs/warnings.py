"""What is valid in a job, but cannot work as the user expects while things stand as they do."""

from collections.abc import Iterable, Iterator

from bridge.config.checks import expression
from bridge.config.job import Job
from bridge.config.load import Config
from bridge.config.settings import GROUPS
from bridge.config.templates import has_templates, templates_of
from bridge.util.redaction import Secret
from cron.text import did_you_mean

_BUILT_IN_TARGETS = ("default", "origin", "last", "local", "none", "homeassistant")


def target_warnings(targets: Iterable[str], config: Config) -> Iterator[str]:
    """Warns of a channel or a person that config.yaml does not have."""
    for target in dict.fromkeys(targets):
        name, _, which = target.partition(":")
        if name == "people" and config.people:
            if which not in (*config.people, *GROUPS):
                yield f"'{target}' names nobody, so everybody is told{did_you_mean(which, [*config.people, *GROUPS])}"
        elif name not in (*config.channels, *_BUILT_IN_TARGETS):
            cure = did_you_mean(name, config.channels) or f"; if an adapter listens, put '{name}: {{}}' under channels"
            yield f"there is no channel '{name}', so only MQTT gets it, and 'default' what is urgent{cure}"


def job_warnings(job: Job, config: Config) -> Iterator[str]:
    if not job.heartbeat:  # each of its checks has this warning
        yield from target_warnings(job.deliver, config)
    if job.script and not (config.scripts_dir / job.script).is_file():
        yield f"there is no script {job.script} in {config.scripts_dir}"
    if (job.prompt or job.notify == "gate") and not config.models:
        yield "it needs a model, and config.yaml has none under 'models'"
    if job.action and not config.homeassistant.url:
        yield "it needs 'url' and 'token' under 'homeassistant'"
    if job.event and job.session == "isolated" and "heartbeat" not in config.jobs:
        yield "its event is for the heartbeat, and config.yaml has none"
    rule = expression(job.when) if job.when else None
    if rule and rule.history_needed and (shortfall := config.history.shortfall(rule.history_required)):
        yield shortfall
    if (job.publish or job.action) and any(templates_of(job)) and not has_templates(job):
        yield "without a `watch` it has no template, so its braces are sent as they are, unless an alert runs it"
    if isinstance(job.message, Secret) or isinstance(job.name, Secret):
        yield "a !secret is never published, so its name or message will read [secret]"
