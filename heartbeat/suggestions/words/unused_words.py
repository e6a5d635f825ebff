"""The words of a clause, each of which a condition must use."""

from dataclasses import dataclass

from heartbeat.suggestions.words.clauses import Clause
from heartbeat.suggestions.words.refusal import NoRule
from heartbeat.suggestions.words.tokens import Token, tag_at, text_of

_QUANTITIES = ("level", "duration", "count")


@dataclass(frozen=True, slots=True)
class Quantity:
    token: Token
    operator: str
    is_difference: bool = False
    """Whether it follows "more", and not "above"."""


class UnusedWords:
    def __init__(self, clause: Clause) -> None:
        self._tokens = [token for token in clause.tokens if token.tag not in ("tell", "must", "check", "device")]
        self.quantities = self._take_quantities()

    def take(self, *tags: str) -> list[Token]:
        taken = [token for token in self._tokens if token.tag in tags]
        self._tokens = [token for token in self._tokens if token.tag not in tags]
        return taken

    def has(self, tag: str) -> bool:
        return any(token.tag == tag for token in self._tokens)

    def peek(self, tag: str) -> list[Quantity]:
        return [each for each in self.quantities if each.token.tag == tag]

    def next(self, tag: str) -> Quantity | None:
        found = next(iter(self.peek(tag)), None)
        if found:
            self.quantities.remove(found)
        return found

    def finish(self) -> None:
        if left := [*self._tokens, *(each.token for each in self.quantities)]:
            raise NoRule(f"the rule would leave out '{text_of(left)}'")

    def _take_quantities(self) -> list[Quantity]:
        """A comparison belongs to the quantity after it, or else to the one before: "5 or more"."""
        tokens = [token for token in self._tokens if token.tag in (*_QUANTITIES, "compare")]
        operators: dict[int, str] = {}
        for index, token in enumerate(tokens):
            free = (place for place in (index + 1, index - 1) if tag_at(tokens, place) in _QUANTITIES)
            places = [place for place in free if place not in operators] if token.tag == "compare" else []
            levels = [place for place in places if tokens[place].tag == "level"]
            if places:
                operators[(levels or places)[0]] = token.detail
                self._tokens.remove(token)
        self.take(*_QUANTITIES)
        return [
            Quantity(token, operators.get(index, "").replace("more", ">"), operators.get(index) == "more")
            for index, token in enumerate(tokens)
            if token.tag != "compare"
        ]
