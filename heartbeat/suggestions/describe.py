"""Says in plain words what a check does. The owner accepts a rule on these words, so they say nothing else."""

import re
from collections.abc import Iterator, Mapping
from datetime import timedelta
from typing import Any

from cron.language import N_, _
from cron.wording import worded_choice, worded_list
from heartbeat.check import Check
from heartbeat.suggestions.condition_words import ConditionWords
from heartbeat.suggestions.subjects import source_words, subjects_of
from heartbeat.suggestions.suggestion import Draft
from heartbeat.suggestions.wording import length_words, period_words
from heartbeat.values.watch import Watch

_OCCASIONS = {
    "alert": N_("{deed} when {condition}"),
    "notice": N_("{deed} each time that {condition}"),
    "each": N_("{deed} of each message with which {condition}"),
}
_PRIORITIES = {
    "urgent": N_("It is urgent."),
    "normal": N_("Its priority is normal."),
    "low": N_("Its priority is low."),
}
_TAGS = re.compile(r"\{%.*%\}|\{\{.*?\}\}")


def describe(check: Check, names: Mapping[str, str] | None = None, temperature_unit: str = "degrees") -> str:
    """Words a check. `names` has what to call a device's key, an entity id or a topic."""
    names = names or {}
    words = ConditionWords(subjects_of(check, names, temperature_unit))
    sentences = [*_when_it_tells(check, words, names), *_when_it_ends(check, words)]
    sentences += _meanings(check, words.quoted_names, names)
    return " ".join([*sentences, *_limits(check), *_how_it_tells(check)])


def describe_job(keys: Mapping[str, Any]) -> str:
    when = _("On the schedule {schedule}", schedule=f"`{keys['schedule']}`")
    if "when" in keys:
        when = _("{occasion}, if {code} is true", occasion=when, code=f"`{keys['when']}`")
    message = " ".join(keys.get("message", keys["name"]).split())
    message = _TAGS.sub("…", message) if "watch" in keys else message
    sentences = [_('{occasion}, it tells you: "{message}"', occasion=when, message=message)]
    if "remind" in keys:
        sentences.append(_("It reminds you every {period}, until you answer.", period=keys["remind"]))
    return " ".join(sentences)


def describe_buttons(draft: Draft) -> Iterator[str]:
    for button in draft.definition.get("buttons", ()):
        if call := draft.jobs.get(button["run"], {}).get("action"):
            target = worded_list(call["target"]) if "target" in call else _("that device")
            words = {"title": button["title"], "action": call["action"], "target": target}
            yield _('Its button "{title}" calls {action} on {target}.', **words)


def _lasting(words: str, length: timedelta | None) -> str:
    return _("{condition}, if that lasts {length}", condition=words, length=length_words(length)) if length else words


def _when_it_tells(check: Check, words: ConditionWords, names: Mapping[str, str]) -> Iterator[str]:
    if check.when is None:
        every = _("every {period}", period=period_words(check.interval)) if check.interval else _("at each beat")
        prompt = " ".join((check.prompt or "").split())
        yield _('Asks the model, at most {every}, whether to tell you: "{prompt}"', every=every, prompt=prompt)
        return
    deed = _("asks the model whether to tell you") if check.prompt else _("tells you")
    occasion = _OCCASIONS["alert" if check.once and check.tell == "notice" else check.tell]
    rule = _(occasion, deed=deed, condition=_lasting(words.of(check.when), check.for_))
    if check.member_watch:
        yield _("For each {member}, {rule}.", member=source_words(check.member_watch, names), rule=rule)
    else:
        yield _("{sentence}.", sentence=rule[0].upper() + rule[1:])
    if check.arm_when:
        yield _("That counts only after a time when {condition}.", condition=words.of(check.arm_when))
    if check.key:
        yield _("Messages that give the same {code} are told once a day.", code=f"`{check.key}`")


def _when_it_ends(check: Check, words: ConditionWords) -> Iterator[str]:
    if check.once:
        yield _("After telling you once, the check ends.")
        return
    end = _("The alert ends") if check.opens_alerts else _("It can tell again")
    wait = check.wait_before(resolving=True)
    if check.clear_when and check.when:
        yield _("{end} only when {condition}.", end=end, condition=_lasting(words.of(check.clear_when), wait))
    elif check.clear_for:
        yield _("{end} when that has been over for {length}.", end=end, length=length_words(wait))
    if check.opens_alerts and not check.notify_resolved:
        yield _("You are not told when it ends.")


def _meanings(check: Check, quoted: set[str], names: Mapping[str, str]) -> list[str]:
    meanings = {name: _meaning(watch, names) for name, watch in check.watch.items()}
    if check.member_watch:
        meanings["value"] = _("its {quantity}", quantity=check.member_watch.field or _("value"))
    if check.script:
        meanings["script"] = _("what {script} prints", script=check.script)
    said = [_("{value} is {limit}", value=f"`{name}`", limit=each) for name, each in meanings.items() if name in quoted]
    return [_("Here, {meanings}.", meanings=worded_list(said))] if said else []


def _meaning(watch: Watch, names: Mapping[str, str]) -> str:
    source = source_words(watch, names)
    owner = _("each {member}", member=source) if watch.is_wildcard else source
    return _("the {quantity} of {owner}", quantity=watch.field or _("value"), owner=owner)


def _limits(check: Check) -> Iterator[str]:
    if not check.enabled:
        yield _("It is switched off.")
    if hours := check.active_hours:
        yield _("It looks only from {start} to {end}.", start=f"{hours.start:%H:%M}", end=f"{hours.end:%H:%M}")
    if check.unless:
        yield _("It is held back while the check {check} has an open alert.", check=worded_choice(check.unless))


def _how_it_tells(check: Check) -> Iterator[str]:
    if check.priority:
        yield _(_PRIORITIES[check.priority])
    if check.deliver:
        yield _("It is delivered to {names}.", names=worded_list(check.deliver))
    if check.image:
        yield _("A camera's picture goes along.")
    if check.group:
        yield _("All that follows within {length} of a message comes as one.", length=length_words(check.group))
    if check.remind:
        steps = [_("after {length}", length=length_words(each)) for each in check.remind[:-1]]
        steps.append(_("every {period}", period=period_words(check.remind[-1])))
        yield _("It reminds you {steps}, until you acknowledge it.", steps=_(", then ").join(steps))
    for step in check.escalate:
        deeds = [_("tells {names}", names=worded_list(step.deliver))] if step.deliver else []
        deeds += [_("runs the job {job}", job=step.run)] if step.run else []
        if deeds and step.after:
            words = {"length": length_words(step.after), "deeds": worded_list(deeds)}
            yield _("If nobody acknowledges it within {length}, it also {deeds}.", **words)
        elif deeds:
            yield _("At once, it also {deeds}.", deeds=worded_list(deeds))
