"""A sentence in English, and the few signs in it against which the model's reading is checked."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from bridge.suggestions.words.quantities import Quantity, Role
from cron.errors import CodedError, ErrorCode
from cron.language import N_, translate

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

_CONDITION_START = r"\b(?:if|when(?! (?:is|was|do|does|did|will)\b)|whenever|once|while|as soon as)\b"
_CLAUSE_START = rf"[.,;:!?] |{_CONDITION_START}"
_WEEK = r"(?<!last )\b(?:(?:mon|tues|wednes|thurs|fri|satur|sun)day|weekend|weekdays)"
_THAN_NO_NUMBER = r"\bthan (?!(\w+ )?(\W?[0-9]|usual|normal|equal))"
_MUST_SHOW = (
    (AWAY, r"'home'", N_("the rule would leave out whether someone is at home")),
    (_OFFLINE, r"'online'|'mains'|'battery|age\(|^(?!.*'type')", N_("the rule would leave out that it is offline")),
    (r"\b(it|is) rain(s|ing)", "rain|forecast", N_("the rule would leave out the rain")),
    (_WEEK, "weekday", N_("the rule would leave out the days")),
    (r"\bin (the )?(winter|summer|spring|autumn|fall)\b", "(?!)", N_("no rule knows the season")),
    (
        r"\b(at|during the|in the) (night|bedtime|evening|morning)|after dark",
        r"now\(|_hours",
        N_("the rule would leave out the hours; give them"),
    ),
    (
        r"(?<![0-9] )\b(minutes|hours|ages|a while|too long)\b",
        r"'for'|, '[0-9]|age\(",
        N_("the rule would leave out for how long; give a number"),
    ),
    (_THAN_NO_NUMBER, "'inside'", N_("a rule compares only with a number; give one")),
    # "Every 60 days" is an alert's reminder only if a condition comes before it.
    (
        rf"^((?!{_CONDITION_START}).)*\bevery [0-9]+ (day|week|month|year)",
        "^(?!.*'remind')",
        N_("is it a chore? Say it like 'Remind me to … 60 days after I last did it', or else 'Tell me if …'"),
    ),
)
"""For each sign in a sentence, what must be in its check, and the refusal if it is not."""
_FURTHER_CONDITION = (
    r"\b(unless|except|(?<!a )while|as long as|(if|when) .* (but|and (it's|it is|i'm|i am))"
    r"|(if|when) [^.,;:!?]* (if|when))\b"
)
_NORM = (
    r"\b(must|should|ought|shall|may|cannot|ha(s|ve) to|supposed|meant|make sure|keep(?! \w+ing| an eye))(n't|\b)"
    r"|n't (want|let)"
)
_NEGATION = r"\b(no|not|never|nothing|cannot)\b|n't"


class NoRule(CodedError):
    """A refusal, or a question for the owner."""

    code: ErrorCode = "refused"


class Slip(NoRule):
    """A mistake in the model's answer. The model is told of it in English, and the owner in their own language."""

    def __init__(self, message: str, /, **values: object) -> None:
        super().__init__(translate(message).format_map(values))
        self.english = message.format_map(values)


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

    @property
    def is_question(self) -> bool:
        """Says whether it asks for an answer, and names no condition under which to be told."""
        return self.english.endswith("?") and not self.says(_CONDITION_START)

    @property
    def with_conditions(self) -> str:
        """The parts between its commas and full stops that have an "if" or a "when". The others may be reasons."""
        return " ".join(part for part in re.split(r"[.,;:!?] ", self.english) if re.search(_CONDITION_START, part))

    def is_elsewhere(self, kind: str) -> bool:
        """Says whether the type stands only in a reason, or is said of some one thing, as in "the pool leaks"."""
        sign = rf"\w*(?:{TYPE_SIGNS.get(kind, kind)})\w*"
        if self.with_conditions and not re.search(sign, self.with_conditions):
            return True
        clauses = re.split(rf"{_CLAUSE_START}|\b(?:and|or|with)\b", self.english)
        rests = (re.sub(sign, "", clause) for clause in clauses if re.search(sign, clause))
        return any(re.search(r"\b(the|my|our) (?!last|past|house|home)\w", rest) for rest in rests)

    def clause_before(self, position: int) -> str:
        return re.split(_CLAUSE_START, self.english[:position])[-1]

    def is_reversed_at(self, position: int) -> bool:
        """Says whether the alert is for the opposite of what stands there, as after "must stay" or "is not"."""
        clause = self.clause_before(position)
        return bool(re.search(_NORM, clause)) != bool(re.search(_NEGATION, clause))

    def check_all_used(self, used: Collection[Quantity]) -> None:
        texts = {each.text for each in used}
        if unused := [each.text for each in self.quantities if each.text not in texts]:
            raise Slip(N_("'{number}' has no place in the rule; give its unit, or leave it out"), number=unused[0])

    def check_nothing_left_out(self, check: Mapping[str, Any]) -> None:
        rule = repr({key: value for key, value in check.items() if key not in ("name", "message")})
        for sign, trace, refusal in _MUST_SHOW:
            if self.says(sign) and not re.search(trace, rule):
                raise Slip(refusal)
        further = re.search(_FURTHER_CONDITION, self.english)
        if further and len(check["watch"]) < 2 and " and " not in check["when"] and "now(" not in rule:
            words = self.english[further.start() :][:60]
            raise Slip(N_("the rule would leave out a condition of '{words}'"), words=words)
