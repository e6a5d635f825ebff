"""A sentence in English, and the few signs in it against which the model's reading is checked."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from bridge.suggestions.words.quantities import Quantity, Role
from cron.errors import CodedError

AWAY = (
    r"\b(nobody|no[ -]?one)\b.{0,9}\b(home|house|in\b|there)|\b(we|i|every\w+)\b.{0,14}\b(away|out|gone)\b"
    r"|\b(all|every\w+( has)?) (left|leaves?)\b|\bnot (at )?home|house is empty"
)
_OFFLINE = (
    r"off-?line|\b(is|goes|went|are) (down|dead)\b|stop\w* (work|respond)|unavailable|unreachable|drops? (off|out)"
)
TYPE_SIGNS = {
    "leak": r"leak|water|flood|\bwet",
    "smoke": r"smoke|\bfire",
    "carbon_monoxide": r"monoxide|\bco\b",
    "heat": r"heat (alarm|detector)",
    "motion": r"motion|\bmov",
    "open": r"\bopen|\bclos|\bshut",
    "heating": r"\bheat",
    "battery": "batter",
    "battery_low": "batter",
    "humidity": "humid|damp",
    "temperature": r"\btemp|degree|°|\b(warmer|hotter|colder|cooler)\b",
    "co2": "co2|ppm|dioxide",
    "home": rf"{AWAY}|\bhome\b|arriv|\bleaves\b",
    "unlocked": r"\b(un)?lock",
    "jammed": r"\bjam",
    "armed": r"\b(dis)?arm",
    "triggered": "trigger|alarm",
    "problem": "problem|fault|error|stuck",
    "doorbell": r"bell|\bring",
    "on": r"\blights?\b|\blamps?\b",
    "mains": r"mains|blackout|outage|power (cut|fail|goes)",
    "supply": r"suppl|\bink\b|toner|filter",
    "online": _OFFLINE,
}
"""What shows that a sentence is about a type, if that is not the type's own name."""

_MUST_SHOW = (
    (AWAY, r"'home'", "whether someone is at home"),
    (_OFFLINE, r"'online'|'mains'|'battery|age\(|^(?!.*'type')", "that the device is offline"),
    (r"\b(it|is) rain(s|ing)", "rain|forecast", "the rain"),
    (r"\b(at|during the|in the) (night|bedtime|evening|morning)|after dark", r"now\(|_hours", "the hours; give them"),
    (r"\bin (the )?(winter|summer|spring|autumn|fall)\b", "(?!)", "the season, which no rule knows"),
    (r"(?<![0-9] )\b(minutes|hours|ages|a while|too long)\b", r"'for'|, '[0-9]|age\(", "for how long; give a number"),
)
"""For each sign in a sentence, what must be in its check, and what is left out otherwise."""
_FURTHER_CONDITION = r"\b(unless|except|(?<!a )while|as long as|(if|when) .* (and|but) (it's|it is|i'm|i am))\b"
_CONDITION_START = r"\b(?:if|when|whenever|once|while|as soon as)\b"
_CLAUSE_START = rf"[.,;:!?] |{_CONDITION_START}"
_NORM = (
    r"\b(must|should|ought|shall|may|cannot|ha(s|ve) to|supposed|meant|make sure|keep(?! \w+ing| an eye))(n't|\b)"
    r"|n't (want|let)"
)
_NEGATION = r"\b(no|not|never|nothing|cannot)\b|n't"
_WEEK = r"(?<!last )\b(?:(?:mon|tues|wednes|thurs|fri|satur|sun)day|weekend|weekdays)"


class NoRule(CodedError):
    """Its text is a reason or a question for the owner."""

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.code = "refused"


class Slip(NoRule):
    """A mistake in the model's answer, which it may mend if it is told of it."""


@dataclass(frozen=True, slots=True)
class Wish:
    text: str
    """As the owner wrote it."""
    english: str
    """In lower case, and with its numbers in digits."""
    quantities: tuple[Quantity, ...]

    def says(self, pattern: str) -> bool:
        return bool(re.search(pattern, self.english))

    def is_about(self, kind: str) -> bool:
        return self.says(TYPE_SIGNS.get(kind, rf"\b{kind}"))

    def of_role(self, *roles: Role) -> list[Quantity]:
        return [each for each in self.quantities if each.role in roles]

    @property
    def hours(self) -> str | None:
        """Returns the stretch of the day that its one or two times of day enclose."""
        clocks = self.of_role("clock")
        times = [f"{int(each.number // 60):02}:{int(each.number % 60):02}" for each in clocks]
        if len(times) == 1:
            is_end = re.search(r"(before|until|till) $", self.english[: clocks[0].start])
            times = ["00:00", *times] if is_end else [*times, "24:00"]
        elif self.says(r"outside|except|unless|not between"):
            times.reverse()
        return "-".join(times) if len(times) == 2 else None

    @property
    def days(self) -> list[str]:
        return list(dict.fromkeys(re.findall(_WEEK, self.english)))

    def clause_before(self, position: int) -> str:
        return re.split(_CLAUSE_START, self.english[:position])[-1]

    def has_condition_before(self, position: int) -> bool:
        return bool(re.search(_CONDITION_START, self.english[:position]))

    def is_reversed_at(self, position: int) -> bool:
        """Says whether the alert is for the opposite of what stands there, as after "must stay" or "is not"."""
        clause = self.clause_before(position)
        return bool(re.search(_NORM, clause)) != bool(re.search(_NEGATION, clause))

    def check_all_used(self, used: Collection[Quantity]) -> None:
        texts = {each.text for each in used}
        if unused := [each.text for each in self.quantities if each.text not in texts]:
            raise Slip(f"'{unused[0]}' has no place in the rule; give its unit, or leave it out")

    def check_nothing_left_out(self, check: Mapping[str, Any]) -> None:
        rule = repr({key: value for key, value in check.items() if key not in ("name", "message")})
        for sign, trace, what in _MUST_SHOW:
            if self.says(sign) and not re.search(trace, rule):
                raise Slip(f"the rule would leave out {what}")
        if self.days and "weekday" not in rule:
            raise Slip("the rule would leave out the days")
        further = re.search(_FURTHER_CONDITION, self.english)
        if further and len(check["watch"]) < 2 and " and " not in check["when"] and "now(" not in rule:
            raise Slip(f"no device tells of '{self.english[further.start() :][:60]}', so the rule would leave that out")
