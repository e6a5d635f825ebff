"""A check's view of the values."""

from datetime import datetime

from cron.language import _
from heartbeat.check import Check
from heartbeat.events import AlertFacts
from heartbeat.expressions.errors import ExpressionError
from heartbeat.expressions.scope import Scope
from heartbeat.state import CheckState, ScriptOutput
from heartbeat.values.payload import decode
from heartbeat.values.view import ValueView
from heartbeat.values.watch import Sample

MAX_MESSAGE_LENGTH = 2000


def scope_of(check: Check, state: CheckState, values: ValueView, now: datetime) -> Scope:
    script = _script_sample(check.script, state.script) if check.script else None
    return Scope(values, check.watch, now.astimezone(check.zone), script, check.for_each)


def members_of(check: Check, values: ValueView) -> list[str]:
    return values.members(check.member_watch) if check.member_watch else []


def count_members(check: Check, values: ValueView) -> int:
    """Counts the topics and entities that it has heard from. With `for_each`, only those of that watch count."""
    return sum(map(values.heard_count, [check.member_watch] if check.member_watch else check.watch.values()))


def full_key(check: Check, state: CheckState, values: ValueView, key: str) -> str:
    """Returns the key of a member that a person or a model may have named by its label."""
    watch = check.member_watch
    if watch is None or key in state.alerts or values.is_member(watch, key):
        return key
    known = [*state.alerts, *values.members(watch), *values.former_members(watch)]
    return next(
        (member for member in known if key in (watch.label(member, values), f"{check.for_each}[{member}]")), key
    )


def alert_text(check: Check, scope: Scope) -> str:
    """Renders the check's `message`, or else words its values: a fault in the template must not cost the alert."""
    fault = ""
    try:
        if check.message and (text := check.message.render(scope)):
            return text[:MAX_MESSAGE_LENGTH]
    except ExpressionError as error:
        fault = " " + _("(Its `message` failed: {error}.)", error=error)
    facts = facts_of(check, scope) or check.when or _("the model found a problem, and did not say which")
    return f"{check.name}: {_('{sentence}.', sentence=facts)}{fault}"


def alert_facts(check: Check, values: ValueView, key: str, message: str) -> AlertFacts:
    watch = check.member_watch
    return AlertFacts(message, key, watch.label(key, values) if watch and key else key or check.name, check.id)


def without_name(check: Check, text: str) -> str:
    """Removes the check's name from the default text of an alert, for a line that names the check already."""
    return text.removeprefix(f"{check.name}: ")


def facts_of(check: Check, scope: Scope) -> str:
    """Words the values behind a rule, with its functions over time, since the last reading alone would mislead."""
    parts = check.when.explain(scope) if check.when and check.when.history_needed else ()
    calls = {source: result for part in parts for source, result in part.calls.items()}
    results = [_("{name} is {value}", name=source, value=result) for source, result in calls.items()]
    return ", ".join(filter(None, [*results, scope.summary()]))


def _script_sample(name: str, output: ScriptOutput | None) -> Sample:
    if output is None or output.error:
        return Sample(problem=output.error if output else _("the script {name} has not run yet", name=name))
    try:
        value = decode(output.text.encode()) if output.text else ""
    except ValueError as fault:
        return Sample(problem=_("the script {name} {fault}", name=name, fault=fault))
    return (
        Sample(problem=_("the script {name} gave no value", name=name))
        if value is None
        else Sample(value, output.heard)
    )
