"""The feeds of Home Assistant's own health. Each lists the members of one subject."""

import re
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any

from bridge.homeassistant.connection import ApiConnection
from bridge.homeassistant.feeds.feed import Feed, apply_states
from bridge.intake.adapter import Services
from cron.language import _
from heartbeat.kinds.feeds import HealthWatch, finding
from heartbeat.values.reading import Reading

Findings = dict[str, dict[str, object] | None]
"""By a member's id. With None, it stays as it was."""

BACKUP_OVERDUE_AFTER = timedelta(days=8)  # A schedule has at least one day of the week.
BACKUPS_LISTED_EVERY = timedelta(hours=12)
TRACES_LISTED_EVERY = timedelta(minutes=15)
# A member that has left its list is false until then, so that its alert ends in the usual way.
FORGOTTEN_AFTER = timedelta(days=1)
_ISSUES_CHANGED = "repairs_issue_registry_updated"
_NEEDS_LOGIN = "config_entry_reauth"
_NO_RUNS = ("failed_conditions", "failed_single", "failed_max_runs", "cancelled", "not_triggered")


class HealthFeed(Feed):
    waits_for_start = True

    def on_push(self, event: object) -> None:
        self.refresh_in()

    def fail(self, cause: str) -> None:
        """Makes each member unknown. A list that has none gets one, to carry the cause."""
        labels = {name: str(last.data["label"]) for name, last in self._members().items()}
        reason = f"{self.watch.description} {cause}"
        self.report({name: finding(None, label, reason) for name, label in (labels or {"": "Home Assistant"}).items()})

    def report(self, findings: Findings) -> None:
        now, members = self.services.intake.now(), self._members()
        readings = {name: Reading(data, now, len(str(data))) for name, data in findings.items() if data}
        for name, last in members.items():
            if name in findings and (findings[name] or last.data["value"] is not None):
                continue
            if name and last.data["value"] is not False:
                readings[name] = Reading(finding(False, last.data["label"]), now)
            elif not name or now - last.received > FORGOTTEN_AFTER:
                readings[name] = Reading(None, now, cleared=True)
        self.say({f"{self.watch.homeassistant}/{name}": reading for name, reading in readings.items()})

    def _members(self) -> dict[str, Reading]:
        readings = self.services.intake.values.readings.items()
        own = ((name, each) for (kind, name), each in readings if kind == self.watch.kind and self.watch.spans(name))
        return {name.partition("/")[2]: each for name, each in own if each.data}


class RepairsFeed(HealthFeed):
    async def open(self, connection: ApiConnection) -> None:
        await self.subscribe(connection, "subscribe_events", self.on_push, event_type=_ISSUES_CHANGED)

    async def refresh(self, connection: ApiConnection) -> None:
        """Lists the repairs. An integration that needs a login is left to `integrations`, so that it is told once."""
        issues = [each for each in await _issues(connection) if each["translation_key"] != _NEEDS_LOGIN]
        texts = await _issue_texts(connection, sorted({each["domain"] for each in issues})) if issues else {}
        names = await _integration_names(connection) if issues else {}
        findings: Findings = {}
        for issue in issues:
            title = texts.get(f"component.{issue['domain']}.issues.{issue['translation_key']}.title")
            title = _filled(title or issue["issue_id"], issue["translation_placeholders"] or {})
            domain = issue["issue_domain"] or issue["domain"]
            findings[f"{issue['domain']}.{issue['issue_id']}"] = finding(True, names.get(domain, domain), title)
        self.report(findings)


class IntegrationsFeed(HealthFeed):
    def __init__(self, services: Services, watch: HealthWatch) -> None:
        super().__init__(services, watch)
        self._entries: dict[str, Mapping[str, Any]] | None = None
        self._names: dict[str, str] = {}

    async def open(self, connection: ApiConnection) -> None:
        self._names = await _integration_names(connection)
        await self.subscribe(connection, "subscribe_events", self.on_push, event_type=_ISSUES_CHANGED)
        await self.subscribe(connection, "config_entries/subscribe", self._take)

    async def refresh(self, connection: ApiConnection) -> None:
        logins = {each["issue_id"] for each in await _issues(connection)}
        if self._entries is not None:
            wanted = (each for each in self._entries.values() if not each["disabled_by"] and each["source"] != "ignore")
            self.report({f"{each['domain']}.{each['entry_id']}": self._finding(each, logins) for each in wanted})

    def _take(self, changes: list[Mapping[str, Any]]) -> None:
        self._entries = self._entries or {}
        for change in changes:
            self._entries[change["entry"]["entry_id"]] = change["entry"]
            if change["type"] == "removed":
                del self._entries[change["entry"]["entry_id"]]
        self.refresh_in()

    def _finding(self, entry: Mapping[str, Any], logins: set[str]) -> dict[str, object] | None:
        name, title = self._names.get(entry["domain"], entry["domain"]), entry["title"]
        label = f"{name} ({title})" if title and title.casefold() != name.casefold() else name
        if f"{_NEEDS_LOGIN}_{entry['domain']}_{entry['entry_id']}" in logins:
            return finding(True, label, _("It needs you to sign in again."))
        if entry["state"] in ("setup_in_progress", "unload_in_progress"):  # Each new attempt passes through these.
            return None
        if entry["state"] == "loaded":
            return finding(False, label)
        return finding(True, label, entry["reason"] or _("It is not loaded."))


class AutomationsFeed(HealthFeed):
    """Home Assistant does not push how a run went, so its traces are read when an automation's state has changed."""

    def __init__(self, services: Services, watch: HealthWatch) -> None:
        super().__init__(services, watch)
        self._states: dict[str, dict[str, Any]] = {}
        self._changed: set[str] = set()
        self._last_runs: dict[str, Mapping[str, Any]] = {}
        """By the automation's id."""
        self._next_listing = timedelta()

    async def open(self, connection: ApiConnection) -> None:
        await self.subscribe(connection, "subscribe_entities", self._take, include={"domains": ["automation"]})

    async def refresh(self, connection: ApiConnection) -> None:
        changed, self._changed, now = self._changed, set(), self.services.clock.elapsed()
        if now >= self._next_listing:  # A run that fails in its conditions or variables changes no state.
            self._note(await connection.ask("trace/list", domain="automation"))
            self._next_listing = now + TRACES_LISTED_EVERY
        for automation in changed:
            self._note(await connection.ask("trace/list", domain="automation", item_id=automation))
        self.refresh_in(self._next_listing - now)
        self.report({entity: self._finding(entity, state) for entity, state in self._states.items()})

    def _take(self, event: Mapping[str, Any]) -> None:
        apply_states(self._states, event)
        changed = (self._states[entity].get("a", {}) for entity in event.get("c", {}))
        self._changed |= {each["id"] for each in changed if "id" in each}
        if "c" not in event or self._changed:
            self.refresh_in()

    def _note(self, traces: list[Mapping[str, Any]]) -> None:
        for trace in sorted(traces, key=lambda trace: trace["timestamp"]["start"]):
            is_run = trace["state"] == "stopped" and trace["script_execution"] not in _NO_RUNS
            if is_run and not trace.get("not_triggered"):
                self._last_runs[trace["item_id"]] = trace

    def _finding(self, entity: str, state: Mapping[str, Any]) -> dict[str, object] | None:
        attributes = state.get("a", {})
        label, run = attributes.get("friendly_name") or entity, self._last_runs.get(attributes.get("id"))
        if state["s"] == "off":
            return finding(False, label)
        return finding("error" in run, label, run.get("error", "")) if run else None


class BackupFeed(HealthFeed):
    async def open(self, connection: ApiConnection) -> None:
        await self.subscribe(connection, "backup/subscribe_events", self._take)

    async def refresh(self, connection: ApiConnection) -> None:
        """Looks for an overdue backup. With no schedule none is due, since the owner may back up in another way."""
        self.refresh_in(BACKUPS_LISTED_EVERY)
        info = await connection.ask("backup/info")
        dates = [each["date"] for each in info["backups"] if each["homeassistant_included"]]
        times = [datetime.fromisoformat(each) for each in (*dates, info["last_completed_automatic_backup"]) if each]
        if not info["next_automatic_backup"]:
            is_overdue, reason = False, ""
        elif times:
            age = self.services.intake.now() - max(times)
            is_overdue, reason = age > BACKUP_OVERDUE_AFTER, _("The last one is from {date}.", date=max(times).date())
        else:
            is_overdue = bool(info["last_attempted_automatic_backup"]) and info["state"] == "idle"
            reason = _("None has succeeded yet.")
        self.report({"automatic": finding(is_overdue, "Home Assistant", reason)})

    def _take(self, event: Mapping[str, Any]) -> None:
        if event["manager_state"] == "idle":
            self.refresh_in()


class NotificationsFeed(HealthFeed):
    """Follows the persistent notifications, which is the only place where Home Assistant tells of a failed login."""

    waits_for_start = False

    async def open(self, connection: ApiConnection) -> None:
        await self.subscribe(connection, "persistent_notification/subscribe", self.on_push)

    async def refresh(self, connection: ApiConnection) -> None:
        cards = await connection.ask("persistent_notification/get")
        self.report({each["notification_id"]: finding(True, each["title"] or "", each["message"]) for each in cards})


async def _issues(connection: ApiConnection) -> list[Mapping[str, Any]]:
    return [each for each in (await connection.ask("repairs/list_issues"))["issues"] if not each["ignored"]]


async def _issue_texts(connection: ApiConnection, domains: list[str]) -> dict[str, str]:
    language = (await connection.ask("get_config"))["language"]
    texts = await connection.ask_if_known(
        "frontend/get_translations", language=language, category="issues", integration=domains
    )
    return dict(texts["resources"]) if texts else {}


async def _integration_names(connection: ApiConnection) -> dict[str, str]:
    return {each["domain"]: each["name"] for each in await connection.ask("manifest/list")}


def _filled(text: str, placeholders: Mapping[str, object]) -> str:
    return re.sub(r"\{(\w+)\}", lambda found: str(placeholders.get(found[1], found[0])), text)
