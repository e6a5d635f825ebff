"""From a sentence to a check's keys."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from heartbeat.judging.answer import Ask
from heartbeat.suggestions.words.conditions import Trigger, conditions_of
from heartbeat.suggestions.words.form import (
    INSTRUCTIONS,
    Choices,
    agreed,
    form_for,
    names_of,
    prompt_for,
    second_prompt,
)
from heartbeat.suggestions.words.home import Home
from heartbeat.suggestions.words.other_languages import in_english
from heartbeat.suggestions.words.refusal import NoRule, OtherLanguage
from heartbeat.suggestions.words.rule import definition_of
from heartbeat.suggestions.words.sentence import MAX_SENTENCE_CHARACTERS, Sentence, read_sentence, with_context

_NO_DEVICES = (
    "no devices are known. They come from `devices: {zigbee2mqtt: zigbee2mqtt}` or `devices: {homeassistant: true}` "
    "in config.yaml, once the bridge runs. Without devices, write the sentence as the `prompt` of a task with a "
    "`watch` in HEARTBEAT.md, and use `suggestion add --checklist`"
)


@dataclass(frozen=True, slots=True)
class TranslatedRule:
    title: str
    """A few words to make an id of."""
    definition: dict[str, Any]
    remarks: str = ""
    """What the owner should know of how the sentence was read."""


async def translate(text: str, home: Home, ask: Ask, context: Sequence[str] = ()) -> TranslatedRule:
    """`context` is what stands above the sentence. It raises NoRule, or what `ask` raises."""
    if home.is_empty:
        raise NoRule(_NO_DEVICES)
    text = with_context(" ".join(text.split()), context, home)
    try:
        sentence, choices = _read(text, home)
        remarks = sentence.remarks
    except OtherLanguage:
        english = await in_english(text, home, ask)
        try:
            sentence, choices = _read(english, home)
        except NoRule as refusal:
            raise NoRule(f'the model read it as "{english[:MAX_SENTENCE_CHARACTERS]}": {refusal}') from None
        remarks = [f'The model read it as "{english}". Check that nothing is missing.', *sentence.remarks]
    conditions = await _confirmed(text, sentence, choices, ask)
    return TranslatedRule(_title(conditions[0]), definition_of(text, sentence, conditions), " ".join(remarks))


def _read(text: str, home: Home) -> tuple[Sentence, Choices]:
    sentence = read_sentence(text, home)
    choices = [conditions_of(clause, home) for clause in sentence.clauses]
    definition_of(text, sentence, [conditions[0] for conditions in choices])  # so that a refusal costs no call
    return sentence, choices


async def _confirmed(text: str, sentence: Sentence, choices: Choices, ask: Ask) -> Sequence[Trigger]:
    prompt = prompt_for(text, choices)
    form = form_for(choices)
    filled = await ask(INSTRUCTIONS, prompt, form)
    conditions = agreed(filled, choices)
    # Where the words allow several readings, a second answer would only be another guess.
    if conditions is None and all(len(each) == 1 for each in choices):
        conditions = agreed(await ask(INSTRUCTIONS, second_prompt(prompt, filled), form), choices)
    if conditions is None:
        read = f" {sentence.joint} ".join(f"{each[0].subject.label} is '{names_of(each[0])[0]}'" for each in choices)
        raise NoRule(
            f"do you want to be told when {read}? The model read it otherwise. "
            "Say it like 'Tell me if …', and give each number its unit"
        )
    return conditions


def _title(condition: Trigger) -> str:
    subject = condition.subject
    if condition.test == "finished":
        return f"{subject.label} finished"
    words = [*subject.label.casefold().split(), *subject.type.removesuffix("number").split("_")]
    if condition.test != "state" or subject.type in ("open", "online"):
        words = [*(word for word in words if word not in ("open", "online")), names_of(condition)[0]]
    return " ".join(dict.fromkeys(words))
