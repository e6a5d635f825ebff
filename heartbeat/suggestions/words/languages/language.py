"""A language is a table from meanings to phrases. A meaning is one or more tags, some with a detail.

filler                          adds nothing to a rule; a detail marks a preposition, or the speaker
tell, must, check               what the sentence is: "tell me if", "must stay", "see whether"
if, while, and, or, comma, stop the borders of clauses; `because` starts a reason, which is no condition
not, never, none                a negation; one that may repeat another, as in "no … nunca"; that of "no window"
name:X, device, type:X, off     a thing or a room; a word such as "sensor"; a type of value, and its false state
any, all, one                   "any window", "all windows", and the indefinite article
compare:OP, between, from, to, outside, rise, fall, change, by, silent, finished
average, total, today, times, usual, within, once, urgent
number:N, multiplier:N, minus, fraction:N, unit:X, seconds:N
clock, clock_next, am, pm, night, after, before, at, weekday:N
refuse:X                        what no rule can say
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from heartbeat.suggestions.words.tokens import Meaning, Phrases, phrase_of

_SIGNS = {
    "filler": "(, ), [, ], :, -, –, —, ¿, ¡, …",
    "stop": "., !, ?, ;, 。",
    "and": "&",
    "to": "~",
    "one": "/",
    "compare:>": ">",
    "compare:<": "<",
    "compare:>=": ">=, ≥",
    "compare:<=": "<=, ≤",
    "unit:degrees": "°",
    "unit:°C": "°C, celsius",
    "unit:°F": "°F, fahrenheit",
    "unit:%": "%",
    "unit:ppm": "ppm",
    "unit:W": "w, watt, watts",
    "unit:kW": "kw, kilowatt, kilowatts",
    "seconds:1": "sec, secs",
    "seconds:60": "min, mins",
    "seconds:3600": "h",
    "type:co2": "co2",
    "type:carbon_monoxide": "co",
    "type:online": "online",
    "type:online off": "offline",
}


@dataclass(frozen=True)
class Language:
    name: str
    table: Mapping[str, str]
    """The phrases of one meaning are separated by commas."""
    numbers: Mapping[str, int]
    thousands_separator: str = ","
    has_12_hour_clock: bool = False
    hours_tell_the_time: bool = False
    """As in "après 22 heures"."""

    @cached_property
    def phrases(self) -> Phrases:
        phrases: dict[tuple[str, ...], tuple[Meaning, ...]] = {(sign,): (Meaning("comma"),) for sign in ",、"}
        phrases |= {phrase_of(word): (Meaning("number", str(number)),) for word, number in self.numbers.items()}
        phrases |= {phrase_of(arrow): (Meaning("comma"),) for arrow in ("->", "=>", "→")}
        for tags, listed in (*_SIGNS.items(), *self.table.items()):
            meanings = tuple(Meaning(*tag.split(":")) for tag in tags.split())
            phrases |= dict.fromkeys(map(phrase_of, listed.split(",")), meanings)
        return phrases


def counted(words: str, start: int = 0, step: int = 1) -> dict[str, int]:
    return {word: start + index * step for index, word in enumerate(words.split())}


def weekdays(names: str) -> dict[str, str]:
    """From Monday on, separated by semicolons."""
    return {f"weekday:{day}": phrases for day, phrases in enumerate(names.split(";"))}
