"""One job of OpenClaw's, in our words."""

import re
import shlex
from datetime import timedelta
from urllib.parse import urlsplit

import voluptuous as vol

from bridge.config.models import THINKING
from bridge.importers import schedules
from bridge.importers.reading import Record, Unusable
from bridge.importers.source import Destination, File, JobDraft, short_hash

_TOP_OF_HOUR_STAGGER_MS = 300_000
_TOOLS = {
    "read": ["read_file", "list_dir"],
    "write": ["write_file"],
    "edit": ["edit_file"],
    "exec": ["exec"],
    "web_search": ["web_search"],
    "web_fetch": ["web_fetch"],
    "message": ["message"],
    "cron": ["cron"],
    "sessions_spawn": ["spawn"],
    "group:fs": ["read_file", "list_dir", "write_file", "edit_file"],
    "group:web": ["web_search", "web_fetch"],
}
_INTERNAL_KEYS = ("createdAtMs", "updatedAtMs", "effectiveAgentId", "status", "state")


def translate(job: Record, draft: JobDraft, here: Destination, scratch: str | None) -> None:
    payload = job.part("payload")
    kind = payload.required("kind")
    if kind == "script":
        raise Unusable("it runs JavaScript inside OpenClaw; a file in scripts_dir can take its place")
    if job.raw("trigger"):
        raise Unusable("JavaScript decides when it runs; 'when' or a 'script' before the prompt can take its place")
    if not job.flag("enabled", True):
        draft.pauses.append("it was disabled in OpenClaw")
    _schedule(job, draft, here)
    if kind == "agentTurn":
        _turn(payload, draft, scratch)
    elif kind == "systemEvent":
        draft.set(event=payload.required("text"), wake=job.text("wakeMode") or "now")
    elif kind == "command":
        _command(payload, draft)
    else:
        raise Unusable(f"a payload of the kind '{kind[:40]}' has no counterpart here")
    if kind != "systemEvent":
        _delivery(job, draft, here)
    _session(job, draft, kind)
    _policies(job, draft)
    job.ignore("wakeMode", "deleteAfterRun", "sessionKey", *_INTERNAL_KEYS)


def _schedule(job: Record, draft: JobDraft, here: Destination) -> None:
    schedule, state = job.part("schedule"), Record(job.raw("state") or {}, "state.")
    kind = schedule.required("kind")
    # After an error, the stored next run is a retry, not a slot.
    planned = None if state.number("consecutiveErrors") else state.milliseconds("nextRunAtMs")
    if kind == "at":
        at = schedule.moment("at") or schedule.milliseconds("atMs")
        schedules.set_once(draft, here, at, keep=not job.flag("deleteAfterRun", True))
    elif kind == "every":
        anchor = schedule.milliseconds("anchorMs") or planned or job.milliseconds("createdAtMs")
        schedules.set_every(draft, here, schedule.number("everyMs"), anchor)
    elif kind == "cron":
        expression = schedules.from_croner(draft, schedule.required("expr"))
        if (stagger := schedule.number("staggerMs")) is None:
            stagger = _TOP_OF_HOUR_STAGGER_MS if re.fullmatch(r"(0 )?0 \S*\*\S*( \S+){3}", expression) else 0
        zone = schedules.zone_named(schedule.text("tz"))
        schedules.set_cron(draft, here, expression, zone, planned, timedelta(milliseconds=stagger))
        draft.set(stagger=schedules.duration(stagger) if stagger else None)
    elif kind in ("on-exit", "stream"):
        raise Unusable(f"it follows a process ({kind}); have that process publish to a topic, and watch the topic")
    else:
        raise Unusable(f"a schedule of the kind '{kind[:40]}' is unknown")


def _turn(payload: Record, draft: JobDraft, scratch: str | None) -> None:
    prompt, seconds = payload.required("message"), payload.number("timeoutSeconds")
    if scratch and scratch.strip():
        prompt += f"\n\n{scratch}"
        draft.notes.append("its scratch was added to the prompt, where the job cannot change it")
    draft.set(prompt=prompt, light_context=payload.flag("lightContext") or None)
    draft.set(timeout=schedules.duration(seconds * 1000) if seconds else None)
    draft.model = payload.text("model")
    if thinking := payload.text("thinking"):
        try:
            draft.set(thinking=THINKING(thinking))
        except vol.Invalid:
            draft.notes.append(f"thinking '{thinking[:40]}' has no counterpart here, so the model's default is used")
    if (tools := payload.texts("toolsAllow")) is not None and "*" not in tools:
        draft.set_tools(tools, _TOOLS)


def _command(payload: Record, draft: JobDraft) -> None:
    """Writes the command into a script, since a job can run only a file of scripts_dir."""
    if not (argv := payload.texts("argv")):
        raise payload.mistake("argv", "is missing")
    lines = ["#!/bin/bash", "# A command job of OpenClaw's."]
    if folder := payload.text("cwd"):
        lines.append(f"cd -- {shlex.quote(folder)} || exit")
    variables = payload.raw("env") or {}
    if not isinstance(variables, dict) or not all(re.fullmatch(r"[A-Za-z_]\w*", key, re.ASCII) for key in variables):
        raise payload.mistake("env", "must map names of variables to text")
    for name, value in variables.items():
        lines.append(f"export {name}={shlex.quote(Record({name: value}, 'payload.env.').text(name) or '')}")
    feed = f"printf %s {shlex.quote(text)} | " if (text := payload.text("input")) else ""
    script = "\n".join([*lines, f"{feed}exec -- {shlex.join(argv)}", ""])
    if "\0" in script:
        raise Unusable("its command holds a NUL character")
    name = f"openclaw-{short_hash(draft.source_id)}.sh"
    draft.script = File("scripts_dir", name, script.encode(), 0o600, may_be_renamed=True)  # `env` may hold secrets
    limit = schedules.duration(seconds * 1000) if (seconds := payload.number("timeoutSeconds")) else None
    draft.set(script=name, script_timeout=limit, timeout=limit if seconds and seconds > 600 else None)
    draft.notes.append(f"its command became the script {name}")


def _delivery(job: Record, draft: JobDraft, here: Destination) -> None:
    delivery, payload = job.part("delivery"), job.part("payload")
    # Early versions kept the target in the payload.
    mode = delivery.text("mode") or ("announce" if payload.flag("deliver", True) else "none")
    channel, to = delivery.text("channel") or payload.text("channel"), delivery.text("to") or payload.text("to")
    if delivery.text("target") == "owner":
        channel, to = "owner", None
    delivery.ignore("bestEffort")  # here, a failed delivery never fails the run
    payload.ignore("bestEffortDeliver")
    if mode == "none":
        draft.set(deliver="none")
    elif mode == "webhook":
        draft.set(deliver=_webhook(delivery.required("to"), draft, here))
    elif mode not in ("announce", "deliver"):
        raise delivery.mistake("mode", "must be announce, webhook or none")
    else:
        thread = delivery.text("threadId") if channel == "telegram" and to and ":topic:" not in to else None
        draft.set(deliver=target(draft, channel or "last", f"{to}:{thread}" if thread else to))


def target(draft: JobDraft, channel: str, to: str | None) -> str:
    if channel == "owner":
        # The latest chat may be a group, and nothing here tells a group from a person.
        draft.notes.append("it told only the owner; here it tells 'default', so set 'deliver' to your own chat")
        return "default"
    if channel == "last" and to:
        draft.pauses.append(f"it names the recipient {to[:80]} and no channel; set 'deliver' in its file")
    if channel in ("last", "none") or not to:
        return channel
    to = re.sub(r"^(group|channel|chat):", "", to.removeprefix(f"{channel}:"))
    return f"{channel}:{to.replace(':topic:', ':') if channel == 'telegram' else to}"


def _webhook(url: str, draft: JobDraft, here: Destination) -> str:
    """Names the channel of a URL. That may hold a token, so only its host is repeated."""
    try:
        host = urlsplit(url).hostname or ""
    except ValueError:
        raise Unusable("delivery.to is not a URL") from None
    channels = here.config.channels
    name = next((name for name in channels if channels[name].webhook == url), f"webhook-{short_hash(url)}")
    if name not in channels:
        draft.pauses.append(f"it posted to {host[:80]}; add 'channels: {{{name}: {{webhook: URL}}}}' to config.yaml")
    draft.notes.append("the webhook gets our notification's JSON, not OpenClaw's event")
    return name


def _session(job: Record, draft: JobDraft, kind: str) -> None:
    session = job.text("sessionTarget") or "isolated"
    # An event without a session goes to the next heartbeat, which is what `main` means for it.
    if session == "isolated" or kind == "command" or (kind == "systemEvent" and session == "main"):
        return
    if session == "current":
        session = f"session:{(job.text('sessionKey') or draft.source_id)[-100:]}"
        draft.notes.append("it has a session of its own, not that of the chat that made it")
    draft.set(session=session)


def _policies(job: Record, draft: JobDraft) -> None:
    if job.raw("failureAlert") is False:
        draft.notes.append("it had failure alerts off, and here failures are always told")
    else:
        draft.set(failure_after=job.part("failureAlert").count("after") or None)
        job.part("failureAlert").ignore("cooldownMs")  # here, one notice covers a whole row of failures
    if job.raw("activeHours"):
        draft.pauses.append("it had active hours, which only a heartbeat has here; put the hours into its schedule")
    if (agent := job.text("agentId")) not in (None, "main"):
        draft.notes.append(f"it belonged to the agent '{agent}', and here there is one agent")
    if description := job.text("description"):
        draft.notes.append(f"its description: {description}")
    if key := job.text("declarationKey"):
        draft.notes.append(f"a script or plug-in declared it as '{key[:80]}', and does not update it here")
