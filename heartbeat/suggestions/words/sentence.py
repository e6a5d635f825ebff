"""Reads a sentence into clauses. A word that it cannot account for is a refusal, since it may be a condition."""

import itertools
from collections import ChainMap
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from heartbeat.suggestions.words.clauses import BORDERS, Clause, clauses_of, joint_of
from heartbeat.suggestions.words.guesses import with_guesses
from heartbeat.suggestions.words.home import Home, nouns
from heartbeat.suggestions.words.languages.english import ENGLISH
from heartbeat.suggestions.words.languages.known import LANGUAGES
from heartbeat.suggestions.words.languages.language import Language
from heartbeat.suggestions.words.quantities import read_numbers, read_quantities
from heartbeat.suggestions.words.refusal import NoRule, OtherLanguage
from heartbeat.suggestions.words.times import Times, take_times
from heartbeat.suggestions.words.tokens import Phrases, Token, read_tokens, tag_at, text_of

MAX_SENTENCE_CHARACTERS = 400
_REFUSALS = {
    "action": "'{}' asks for an action, and a check only tells you; a job or an automation can act",
    "presence": "'{}' depends on where people are or what they do, which no type of device says",
    "exception": "'{}' makes an exception, which the rule would leave out; say only when you want to be told",
    "weather": "'{}' depends on the weather or the sun, which no type of device says",
    "season": "'{}' limits it to a time that a rule cannot tell; it knows hours and days of the week",
    "vague": "how long is '{}'? Give it in minutes or hours",
    "lock": "'{}' is no state that a type of device has; a check that you write can watch a lock's topic or entity",
    "running": "'{}' is no state that a type of device has; say it by power, as in 'above 20 W for 3 hours'",
}
_QUALIFIERS = ("if", "while", "must", "not", "refuse", "weekday", "night", "am", "pm", "after", "before", "between")
_OF_A_CONDITION = (
    "if",
    "while",
    "and",
    "or",
    "digits",
    "number",
    "seconds",
    "weekday",
    "night",
    "am",
    "pm",
    "refuse",
    "once",
)


@dataclass(frozen=True, slots=True)
class Sentence:
    clauses: list[Clause]
    joint: Literal["and", "or"]
    """Of the conditions under which the owner is told."""
    times: Times
    once: bool
    urgent: bool
    remarks: list[str]


def read_sentence(text: str, home: Home) -> Sentence:
    if len(text) > MAX_SENTENCE_CHARACTERS:
        raise NoRule(f"that is longer than {MAX_SENTENCE_CHARACTERS} characters; give one wish at a time")
    language, tokens = _in_best_language(text, home)
    tokens = _with_joints(_without_reason(tokens), language)
    if _is_other_language(tokens, language):
        raise OtherLanguage(_left_out(tokens))
    tokens, remarks = with_guesses(tokens, _phrases(language, home))
    _refuse_what_no_rule_says(tokens, language)
    _refuse_clauses_of_fillers(tokens)
    # A filler ends a number, but a hyphen does not: "twenty-five".
    tokens = read_numbers([token for token in _with_ranges(tokens) if token.text != "-" or token.tag == "to"], language)
    tokens, times = take_times(_without_fillers(tokens), language)
    tokens = _in_context(read_quantities(tokens))
    tags = {token.tag for token in tokens}
    clauses = clauses_of([token for token in tokens if token.tag not in ("once", "urgent")])
    return Sentence(clauses, joint_of(clauses), times, "once" in tags, "urgent" in tags, remarks)


def with_context(text: str, context: Sequence[str], home: Home) -> str:
    """A heading such as "Cellar" or "While we are away" is a part of the sentence, and "Tasks" is not."""
    has_name = any(token.tag == "name" for token in _in_best_language(text[:MAX_SENTENCE_CHARACTERS], home)[1])
    matters = {*_QUALIFIERS, *([] if has_name else ["name"])}
    parts = []
    for line in context:
        tokens = _in_best_language(line[:MAX_SENTENCE_CHARACTERS], home)[1]
        if any(token.tag in matters and token.text.casefold() != "home" for token in tokens):
            parts.append(line.rstrip(":：*_ "))
    return ": ".join([*parts, text])


def _in_best_language(text: str, home: Home) -> tuple[Language, list[Token]]:
    readings = [(each, read_tokens(text, _phrases(each, home))) for each in LANGUAGES]
    return min(readings, key=lambda reading: sum(token.tag == "unknown" for token in reading[1]))


def _phrases(language: Language, home: Home) -> Phrases:
    """A room or an appliance may be named in any language."""
    things = {phrase: meanings for phrase, meanings in nouns().items() if meanings[0].tag == "name"}
    return ChainMap(dict(language.phrases), home.phrases, things)


def _is_other_language(tokens: list[Token], language: Language) -> bool:
    """By its small words, of which a sentence about an unknown thing still has some."""
    unknown = sum(token.tag == "unknown" and token.text.isalpha() for token in tokens)
    known = sum(token.tag not in ("unknown", "name", "digits") and token.text.isalpha() for token in tokens)
    return unknown > known or (unknown >= known / 2 > 0 and language is not ENGLISH)


def _without_reason(tokens: list[Token]) -> list[Token]:
    """ "So that the pipes don't freeze" changes no rule, unless it goes on with something that would."""
    for start, token in enumerate(tokens):
        ends = (index for index in range(start, len(tokens)) if tokens[index].tag in ("comma", "stop"))
        reason = tokens[start : next(ends, len(tokens))]
        is_worry = token.detail == "want" and any(each.tag == "unknown" for each in reason)
        if token.tag != "because" and not (is_worry and any(each.tag == "tell" for each in tokens)):
            continue
        if not any(each.tag in _OF_A_CONDITION and each.detail not in ("action", "0") for each in reason):
            return tokens[:start] + _without_reason(tokens[start + len(reason) :])
    return [replace(token, tag="unknown") if token.tag == "because" else token for token in tokens]


def _with_joints(tokens: list[Token], language: Language) -> list[Token]:
    """ "Or above" ends "5 or above", and starts a condition in "below 5 or above 9"."""
    read: list[Token] = []
    for index, token in enumerate(tokens):
        first, _, rest = token.text.partition(" ")
        parts = [*read_tokens(first, language.phrases), *read_tokens(rest, language.phrases)]
        later = (each.tag for each in tokens[index + 1 :] if each.tag != "filler" or each.detail)
        is_joint = token.tag == "compare" and parts[0].tag in ("and", "or") and tag_at(tokens, index - 1) != "at"
        read += parts if is_joint and next(later, "") in ("digits", "number", "minus") else [token]
    return read


def _refuse_what_no_rule_says(tokens: list[Token], language: Language) -> None:
    for token in tokens:
        if token.tag == "refuse":
            raise NoRule(_REFUSALS[token.detail].format(token.text))
    if any(token.tag == "unknown" for token in tokens):
        raise (NoRule if language is ENGLISH else OtherLanguage)(_left_out(tokens))


def _refuse_clauses_of_fillers(tokens: list[Token]) -> None:
    """No word of "while I am there" says anything alone, and yet it is a condition. "Tell me if it does" is none."""
    borders = [index for index, token in enumerate(tokens) if token.tag in BORDERS]
    for start, end in itertools.pairwise([*borders, len(tokens)]):
        opener, words = tokens[start], tokens[start + 1 : end]
        if opener.tag in ("comma", "stop") or not words or any(word.tag != "filler" for word in words):
            continue
        is_only_if = opener.tag == "if" and sum(token.tag == "if" for token in tokens) == 1
        if not is_only_if or any(word.detail for word in words) or not any(token.tag == "tell" for token in tokens):
            raise NoRule(f"the rule would leave out '{text_of(tokens[start:end])}'")


def _left_out(tokens: list[Token]) -> str:
    return (
        f"the rule would leave out '{text_of(token for token in tokens if token.tag == 'unknown')}', which names no "
        "known device, value or limit. If it does not matter, say it without that; `device list` shows the devices"
    )


def _with_ranges(tokens: list[Token]) -> list[Token]:
    """The dash of 18-24. One that stands apart before a number may be a minus."""
    read = list(tokens)
    for index, token in enumerate(tokens):
        if token.text in ("-", "–") and tag_at(tokens, index + 1) == "digits":
            if tag_at(tokens, index - 1) not in ("digits", "unit", "am", "pm", "clock", "seconds"):
                raise NoRule(f"is the dash before {tokens[index + 1].text} a minus? Write it without a space, or not")
            read[index] = replace(token, tag="to")
    return read


def _without_fillers(tokens: list[Token]) -> list[Token]:
    """One before a fraction stays as its article, since "above 10 for half an hour" has no ten and a half."""
    return [
        replace(token, tag="one") if token.tag == "filler" else token
        for index, token in enumerate(tokens)
        if token.tag != "filler" or tag_at(tokens, index + 1) == "fraction"
    ]


def _in_context(tokens: list[Token]) -> list[Token]:
    """Settles the words whose meaning depends on their neighbours."""
    read: list[Token] = []
    for index, token in enumerate(tokens):
        before, after = tag_at(tokens, index - 1), tag_at(tokens, index + 1)
        is_in_range = before == after == "level" and tag_at(tokens, index - 2) in ("between", "outside", "within")
        if token.tag == "and" and is_in_range:
            read.append(replace(token, tag="to"))
        elif token.tag == after == "compare" and token.detail == tokens[index + 1].detail:
            continue  # "too cold (below 16)" says it twice
        elif token.tag == "within" and after == tag_at(tokens, index + 3) == "level":
            read.append(replace(token, tag="between"))
        elif token.tag == "outside" and after not in ("level", "between", "from"):
            read.append(replace(token, tag="name", detail="outdoor"))
        elif token.tag == "one":
            read += [replace(token, tag="any")] if after in ("name", "device") else []
        elif token.tag == "any" and after == "duration":
            raise NoRule(f"'{text_of([token, tokens[index + 1]])}' is a schedule, which a job has and a rule has not")
        elif token.tag == "after" and "duration" in (before, after):
            read.append(replace(token, tag="within"))
        elif token.tag not in ("to", "at", "from") or after == "level":
            read.append(token)
    return read
