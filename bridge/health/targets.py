"""Where a notice of the bridge's own goes: by every way that may still work."""

from collections.abc import Iterable, Iterator

from bridge.config.current import CurrentConfig
from bridge.jobs.registry import Jobs
from heartbeat.check import Check

_NO_PLACES = ("none", "origin", "last")


def notice_targets(current_config: CurrentConfig, jobs: Jobs) -> list[str]:
    """Returns `default`, where the checks deliver, and each built-in channel that does not speak."""
    config = current_config.config
    targets = ["default", *(target for target in _of_checks(jobs) if target not in _NO_PLACES)]
    for name, channel in config.channels.items():
        targets += channel.failures_to
        if not channel.is_built_in or channel.speak:
            continue
        if channel.has_recipient:
            targets.append(name)
        elif not any(target.startswith(f"{name}:") for target in targets):
            # Not those of job files: anyone who may chat can add a job that delivers to them.
            targets += (each for job in config.jobs.values() for each in job.deliver if each.startswith(f"{name}:"))
    return targets


def notice_targets_of(checks: Iterable[Check]) -> list[str]:
    """Returns only the channels of these checks, since a chat can write a check file and name any recipient."""
    return [
        target for check in checks for target in check.deliver or () if target not in _NO_PLACES and ":" not in target
    ]


def _of_checks(jobs: Jobs) -> Iterator[str]:
    for entry in jobs:
        if entry.job and entry.job.heartbeat:
            yield from entry.job.deliver
            for check in entry.job.heartbeat.tasks:
                yield from check.deliver or ()
