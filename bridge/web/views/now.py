"""Now: the bridge's problems, the open alerts, and what is unknown or held back."""

from datetime import datetime

from bridge.operations.table import Data
from bridge.util.text import counted
from bridge.web.client import Fields, OperationsClient, Page
from bridge.web.views.jobs import described

MAX_SHOWN_ALERTS = 100
_MAX_CAUSES = 3
_RANKS = {"urgent": 0, "normal": 1, "low": 2}


async def show(client: OperationsClient, query: Fields) -> Page:
    problems = (await client.ask("bridge/problems"))["problems"]
    listed = await client.ask("check/list")
    checks = sorted(listed["checks"], key=lambda check: check["name"].casefold())
    alerts = sorted((alert | {"check": check} for check in checks for alert in check["alerts"]), key=_order)
    open_alerts = sum(check["open_alerts"] for check in checks)
    unknown = [check for check in checks if _causes(check)]
    held = [check for check in checks if check["paused"] or _has_unshown_snooze(check)]
    failed_jobs = await _failed_jobs(client)
    due = (await client.ask("job/list", reminding=True, limit=MAX_SHOWN_ALERTS))["jobs"]
    paused_heartbeats = await _paused_heartbeats(client, checks)
    troubles = [
        counted(open_alerts, "open alert") if open_alerts else "",
        f"The bridge has {counted(len(problems), 'problem')}" if problems else "",
        f"{counted(len(unknown), 'check')} cannot see" if unknown else "",
        f"{counted(len(failed_jobs), 'job')} failed" if failed_jobs else "",
    ]
    headline, mood = " · ".join(filter(None, troubles)), "bad" if problems or open_alerts else "warn"
    sight = None
    if not headline:
        devices = (await client.ask("device/list"))["devices"]
        headline, mood = _without_trouble(checks, devices, held_back=bool(held or paused_heartbeats or listed["muted"]))
        sight = _sight(checks, devices) if checks else None
    context = {
        "headline": headline,
        "mood": mood,
        "sight": sight,
        "problems": problems,
        "alerts": alerts[:MAX_SHOWN_ALERTS],
        "more_alerts": open_alerts - len(alerts[:MAX_SHOWN_ALERTS]),
        "unknown": _by_cause(unknown, problems),
        "due": [job for each in due if (job := await described(client, each["id"]))],
        "failed_sentences": [each for each in client.sentences.listed() if not each["working"]],
        "failed_jobs": failed_jobs,
        "held": held,
        "paused_heartbeats": paused_heartbeats,
        "mute": listed,
        "checks": checks,
    }
    return Page("now", context)


def _order(alert: Data) -> tuple[int, bool, float]:
    """Sorts by priority, then those that nobody has seen to, then the newest."""
    seen_to = bool(alert["acknowledged"] or alert["snoozed_until"])
    return _RANKS[alert["check"]["priority"] or "normal"], seen_to, -datetime.fromisoformat(alert["since"]).timestamp()


def _causes(check: Data) -> list[str]:
    """Says why it cannot see. The engine sits out a brief outage, but the page shows it at once."""
    if check["paused"]:
        return []
    if check["blind"]:
        return [check["blind"]]
    causes = list(dict.fromkeys(each["cause"] for each in check["unknown"]))[:_MAX_CAUSES]
    return causes or ([check["message"]] if check["status"] == "unknown" else [])


def _by_cause(checks: list[Data], problems: list[Data]) -> dict[str, list[Data]]:
    """Names each cause once. One that a problem of the bridge already names comes under the empty text."""
    groups: dict[str, list[Data]] = {}
    for check in checks:
        for cause in _causes(check):
            is_named = any(cause.rpartition(": ")[2] in problem["message"] for problem in problems)
            groups.setdefault("" if is_named else cause, []).append(check)
    return groups


def _has_unshown_snooze(check: Data) -> bool:
    """The snooze of an open alert is shown on its card."""
    return bool(check["snoozed_until"]) and all(
        alert["snoozed_until"] != check["snoozed_until"] for alert in check["alerts"]
    )


def _without_trouble(checks: list[Data], devices: list[Data], *, held_back: bool) -> tuple[str, str]:
    if not checks:
        return "Nothing is being checked yet", "plain"
    if held_back:
        return "No open alert, but some would be held back", "warn"
    if any(check["guess"] for check in checks):
        return "No open alert, but some checks are only a model's guess", "plain"
    if any(check["status"] != "ok" for check in checks) or not all(device["online"] for device in devices):
        return "No open alert", "plain"
    return "All is well", "good"


def _sight(checks: list[Data], devices: list[Data]) -> str:
    running = counted(len(checks), "check")
    if not devices:
        return f"The bridge runs {running}, on {counted(sum(check['members'] for check in checks), 'value')}."
    seen = sum(device["state"] == "online" for device in devices)
    of_all = counted(seen, "device") if seen == len(devices) else f"{seen:,} of {counted(len(devices), 'device')}"
    return f"The bridge sees {of_all}, and runs {running}."


async def _paused_heartbeats(client: OperationsClient, checks: list[Data]) -> list[Data]:
    """Returns the heartbeats that are paused. Their judged checks keep the last verdict, however old it is."""
    jobs = [await client.ask("job/get", id=job_id) for job_id in sorted({check["job"] for check in checks})]
    return [job for job in jobs if job["paused"]]


async def _failed_jobs(client: OperationsClient) -> list[Data]:
    """Returns the failed jobs that are to run again. Pausing one says that the owner knows."""
    jobs = (await client.ask("job/list", last_status="error"))["jobs"]
    return [job for job in jobs if job["state"] in ("scheduled", "running")]
