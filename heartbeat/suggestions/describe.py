"""A check in plain words. The owner accepts a rule on these words, so they say only what it does."""

from collections.abc import Iterator, Mapping
from typing import Any

from heartbeat.check import Check
from heartbeat.suggestions.condition_words import ConditionWords
from heartbeat.suggestions.subjects import source_words, subjects_of
from heartbeat.suggestions.suggestion import Draft
from heartbeat.suggestions.wording import duration_words, list_words, without_one
from heartbeat.values.watch import Watch


def describe(check: Check, names: Mapping[str, str] | None = None, temperature_unit: str = "degrees") -> str:
    """`names` has what to call a device's key, an entity id or a topic."""
    names = names or {}
    words = ConditionWords(subjects_of(check, names, temperature_unit))
    sentences = [*_when_it_tells(check, words, names), *_when_it_ends(check, words)]
    sentences += _meanings(check, words.quoted_names, names)
    return " ".join([*sentences, *_limits(check), *_how_it_tells(check)])


def describe_job(keys: Mapping[str, Any]) -> str:
    condition = f", if `{keys['when']}` is true" if "when" in keys else ""
    reminder = f" It reminds you every {keys['remind']}, until you answer." if "remind" in keys else ""
    message = " ".join(keys.get("message", keys["name"]).split())
    return f'On the schedule `{keys["schedule"]}`{condition}, it tells you: "{message}"{reminder}'


def describe_buttons(draft: Draft) -> Iterator[str]:
    for button in draft.definition.get("buttons", ()):
        if call := draft.jobs.get(button["run"], {}).get("action"):
            target = f" on {list_words(call['target'])}" if "target" in call else " on that device"
            yield f'Its button "{button["title"]}" calls {call["action"]}{target}.'


def _when_it_tells(check: Check, words: ConditionWords, names: Mapping[str, str]) -> Iterator[str]:
    if check.when is None:
        every = f"every {without_one(duration_words(check.interval))}" if check.interval else "at each beat"
        yield f'Asks the model, at most {every}, whether to tell you: "{" ".join((check.prompt or "").split())}"'
        return
    deed = "asks the model whether to tell you" if check.prompt else "tells you"
    occasion = {
        "alert": "when",
        "notice": "when" if check.once else "each time that",
        "each": "of each message with which",
    }
    lasting = f", if that lasts {duration_words(check.for_)}" if check.for_ else ""
    rule = f"{deed} {occasion[check.tell]} {words.of(check.when)}{lasting}."
    yield (
        f"For each {source_words(check.member_watch, names)}, {rule}"
        if check.member_watch
        else rule[0].upper() + rule[1:]
    )
    if check.arm_when:
        yield f"That counts only after a time when {words.of(check.arm_when)}."
    if check.key:
        yield f"Messages that give the same `{check.key}` are told once a day."


def _when_it_ends(check: Check, words: ConditionWords) -> Iterator[str]:
    if check.once:
        yield "After telling you once, the check ends."
        return
    end = "The alert ends" if check.opens_alerts else "It can tell again"
    wait = check.wait_before(resolving=True)
    if check.clear_when and check.when:
        lasting = f", if that lasts {duration_words(wait)}" if wait else ""
        yield f"{end} only when {words.of(check.clear_when)}{lasting}."
    elif check.clear_for:
        yield f"{end} when that has been over for {duration_words(wait)}."
    if check.opens_alerts and not check.notify_resolved:
        yield "You are not told when it ends."


def _meanings(check: Check, quoted: set[str], names: Mapping[str, str]) -> list[str]:
    meanings = [f"`{name}` is {_meaning(watch, names)}" for name, watch in check.watch.items() if name in quoted]
    if check.member_watch and "value" in quoted:
        meanings.append(f"`value` is its {check.member_watch.field or 'value'}")
    if check.script and "script" in quoted:
        meanings.append(f"`script` is what {check.script} prints")
    return [f"Here, {list_words(meanings)}."] if meanings else []


def _meaning(watch: Watch, names: Mapping[str, str]) -> str:
    return f"the {watch.field or 'value'} of {'each ' * watch.is_wildcard}{source_words(watch, names)}"


def _limits(check: Check) -> Iterator[str]:
    if not check.enabled:
        yield "It is switched off."
    if hours := check.active_hours:
        yield f"It looks only from {hours.start:%H:%M} to {hours.end:%H:%M}."
    if check.unless:
        yield f"It is held back while the check {list_words(check.unless, 'or')} has an open alert."


def _how_it_tells(check: Check) -> Iterator[str]:
    if check.priority:
        yield "It is urgent." if check.priority == "urgent" else f"Its priority is {check.priority}."
    if check.deliver:
        yield f"It is delivered to {list_words(check.deliver)}."
    if check.image:
        yield "A camera's picture goes along."
    if check.group:
        yield f"All that follows within {duration_words(check.group)} of a message comes as one."
    if check.remind:
        *first, last = map(duration_words, check.remind)
        steps = [*(f"after {length}" for length in first), f"every {without_one(last)}"]
        yield f"It reminds you {', then '.join(steps)}, until you acknowledge it."
    for step in check.escalate:
        deeds = [f"tells {list_words(step.deliver)}"] if step.deliver else []
        deeds += [f"runs the job {step.run}"] if step.run else []
        moment = f"If nobody acknowledges it within {duration_words(step.after)}" if step.after else "At once"
        if deeds:
            yield f"{moment}, it also {list_words(deeds)}."
