"""Finds the numbers of an English sentence, each with its sign and its unit. The model may use no others."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

from cron.duration import format_duration

Role = Literal["amount", "clock", "lasting", "window", "repeat"]
"""A duration is `lasting` in "for an hour", a `window` in "within an hour", and a `repeat` in "every hour"."""

_SMALL = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
_NUMBERS = {word: number for number, word in enumerate(f"{_SMALL} seventeen eighteen nineteen".split())} | {
    f"{stem}ty": tens * 10
    for tens, stem in enumerate(("twen", "thir", "for", "fif", "six", "seven", "eigh", "nine"), 2)
}
_WORD = "|".join(_NUMBERS)
_SECONDS = {"s|secs?|seconds?": 1, "m|mins?|minutes?": 60, "h|hrs?|hours?": 3600, "d|days?": 86400}
_SECONDS |= {"weeks?": 7 * 86400, "months?": 30 * 86400, "years?": 365 * 86400}
_UNITS = {
    r"(?:° ?|degrees? )?c(?:elsius)?": "°C",
    r"(?:° ?|degrees? )?f(?:ahrenheit)?": "°F",
    "°|deg|degrees?": "°",
    "%|per ?cent": "%",
    "w|watts?": "W",
    "kw|kilowatts?": "kW",
}
_OTHER_UNITS = "times|ppm|k?wh|v|volts?|amps?|lux|lx|hpa|bar|db|[mck]m|km/h|mph|l|lit(?:re|er)s?|[mgt]b"
_IN_DIGITS = {
    r"\b(?:an|1) hour and a half": "90 minutes",
    r"\b(?:half an|a half|half)[ -]hour": "30 minutes",
    r"\b(?:a )?quarter (?:of an )?hour": "15 minutes",
    r"\b(?:an?|one) (?=minute|hour|day|week|month|year|degree)": "1 ",
    r"\b(every|per|the last|the past) (?=minute|hour|day|week|month|year)": r"\1 1 ",
    r"\btwice\b": "2 times",
    r"\bmidnight\b": "0:00",
    r"\bnoon\b": "12:00",
    r"\b([0-9]+) o'clock": r"\1:00",
    r"\b([0-9]+)( ?- ?| and | to )(?=[0-9:]+ ?([ap]m)\b)": r"\1\3\2",
    r"(?:\bminus |\bnegative |[−–])(?=[0-9])": "-",
    r"\b([0-9.]+(?: degrees?)?) below (?:0|freezing)\b": r"-\1",
}
_QUANTITY = re.compile(
    r"(?<![\w.])(?:(?P<hour>[0-9]{1,2})(?=:[0-9]{2}| ?[ap]m\b)(?::(?P<minute>[0-9]{2}))? ?(?P<half>[ap]m\b)?"
    r"|(?P<number>(?:(?<![%°])-)?[0-9]{1,9}(?:[.,][0-9]{1,9})*)"
    rf"(?:[ -]?(?P<unit>{'|'.join([_OTHER_UNITS, *_UNITS, *_SECONDS])})(?![a-z]))?)"
)
_THOUSANDS = re.compile(r"(?<=[0-9])[., ](?=[0-9]{3}(?![0-9]))")
_WINDOW = re.compile(r"\b(?:in|within|per|(?:in|within|during|over) the (?:last|past)) $")


@dataclass(frozen=True, slots=True)
class Quantity:
    text: str
    number: float
    """A duration's is in seconds, and a time of day's in minutes since midnight."""
    unit: str
    role: Role
    start: int

    @property
    def duration(self) -> str:
        return format_duration(timedelta(seconds=min(self.number, 1e10)))


def in_digits(sentence: str) -> str:
    """Returns it in lower case, with its numbers in digits."""
    sentence = re.sub(
        rf"\b(?!one\b)({_WORD})(?:(?<=ty)[ -]({_WORD}))?\b",
        lambda match: str(_NUMBERS[match[1]] + _NUMBERS.get(match[2], 0)),
        sentence.lower().replace("’", "'"),
    )
    for phrase, digits in _IN_DIGITS.items():
        sentence = re.sub(phrase, digits, sentence)
    return sentence


def quantities_in(sentence: str) -> Iterator[Quantity]:
    """Takes what `in_digits` returns."""
    for match in _QUANTITY.finditer(sentence):
        text, unit, before = match[0].strip(), match["unit"] or "", sentence[: match.start()]
        if match["hour"]:
            hour = int(match["hour"]) % 12 + 12 * (match["half"] == "pm") if match["half"] else int(match["hour"])
            yield Quantity(text, hour * 60 + int(match["minute"] or 0), "", "clock", match.start())
            continue
        digits = re.sub(r",(?=[0-9]{3}\b)", "", match["number"]).replace(",", ".")
        number = float(".".join(digits.split(".")[:2]))
        if seconds := next((size for names, size in _SECONDS.items() if re.fullmatch(names, unit)), None):
            role: Role = "repeat" if before.endswith("every ") else "window" if _WINDOW.search(before) else "lasting"
            yield Quantity(text, abs(number) * seconds, "s", role, match.start())
        else:
            unit = next((symbol for names, symbol in _UNITS.items() if re.fullmatch(names, unit)), unit)
            yield Quantity(text, number, unit, "amount", match.start())


def lost_numbers(original: str, translation: str) -> list[str]:
    """Returns those in digits that a translation lacks, or has with another sign. 22 may have become 10 pm."""
    signed = r"(?:(?<![0-9a-z])-)?[0-9]+"
    before, after = (
        re.findall(signed, _THOUSANDS.sub("", text))
        for text in (original.lower().replace("−", "-"), in_digits(translation))
    )
    kept = {int(number) for number in after}
    kept |= {0, *(number + 12 for number in kept)} if re.search(r"[0-9] ?[ap]m\b", translation.lower()) else set()
    return [number for number in before if int(number) not in kept and -int(number) not in kept & {*range(-99, 0)}]


def stands_in(original: str, quantity: Quantity) -> bool:
    """Says whether a translation's number is in the original in digits. That of "every day" need not be."""
    written, (number, *_) = (
        [int(digits) for digits in re.findall(r"\d+", _THOUSANDS.sub("", text))]
        for text in (in_digits(original), quantity.text)
    )
    if quantity.role == "clock":
        return any(each % 12 == number % 12 for each in written)
    return number in written or (quantity.role == "repeat" and number == 1)
