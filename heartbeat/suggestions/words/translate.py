"""From a sentence to a check's keys."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from heartbeat.judging.answer import Ask
from heartbeat.suggestions.words.conditions import Condition, conditions_of
from heartbeat.suggestions.words.form import FORM, INSTRUCTIONS, Choices, agreed, names_of, prompt_for, second_prompt
from heartbeat.suggestions.words.home import Home
from heartbeat.suggestions.words.refusal import NoRule
from heartbeat.suggestions.words.rule import definition_of
from heartbeat.suggestions.words.sentence import Sentence, read_sentence


@dataclass(frozen=True, slots=True)
class Rule:
    title: str
    """A few words to make an id of."""
    definition: dict[str, Any]
    remarks: str = ""
    """What the owner should know of how the sentence was read."""


async def translate(text: str, home: Home, ask: Ask) -> Rule:
    """It raises NoRule, or what `ask` raises."""
    text = " ".join(text.split())
    sentence = read_sentence(text, home)
    choices = [conditions_of(clause, home) for clause in sentence.clauses]
    definition_of(text, sentence, [conditions[0] for conditions in choices])  # so that a refusal costs no call
    conditions = await _confirmed(text, sentence, choices, ask)
    return Rule(_title(conditions[0]), definition_of(text, sentence, conditions))


async def _confirmed(text: str, sentence: Sentence, choices: Choices, ask: Ask) -> Sequence[Condition]:
    prompt = prompt_for(text, choices)
    form = await ask(INSTRUCTIONS, prompt, FORM)
    conditions = agreed(form, choices)
    # Where the words allow several readings, a second answer would only be another guess.
    if conditions is None and all(len(each) == 1 for each in choices):
        conditions = agreed(await ask(INSTRUCTIONS, second_prompt(prompt, form), FORM), choices)
    if conditions is None:
        read = f" {sentence.joint} ".join(f"{each[0].subject.label} is '{names_of(each[0])[0]}'" for each in choices)
        raise NoRule(
            f"do you want to be told when {read}? The model read it otherwise. "
            "Say it like 'Tell me if …', and give each number its unit"
        )
    return conditions


def _title(condition: Condition) -> str:
    subject = condition.subject
    words = [*subject.label.casefold().split(), *subject.type.split("_")]
    if condition.test != "state" or subject.type in ("open", "online"):
        words = [*(word for word in words if word not in ("open", "online")), names_of(condition)[0]]
    return " ".join(dict.fromkeys(words))
