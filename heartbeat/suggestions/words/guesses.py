"""The few cases in which a word that no list has is not a refusal. The owner is told of each."""

from collections.abc import Iterator
from dataclasses import replace

from heartbeat.suggestions.words.tokens import Meaning, Phrases, Token, tag_at

_MIN_MISSPELT_LETTERS = 5
_LETTERS = "abcdefghijklmnopqrstuvwxyz"
_PLACES = ("above", "below", "over", "under", "beyond", "past", "outside", "between")
_BORDERS = ("if", "comma", "stop")
_OF_A_REQUEST = ("tell", "filler", "one", "unknown")


def with_guesses(tokens: list[Token], phrases: Phrases) -> tuple[list[Token], list[str]]:
    """The tokens, and a sentence about each guess."""
    read, remarks = [], []
    for index, token in enumerate(tokens):
        if token.tag != "unknown" or not token.text.isalpha():
            read.append(token)
        elif correction := _correction(token.detail, phrases):
            read += [Token(tag, token.text, detail) for tag, detail in phrases[(correction,)]]
            remarks.append(f"'{token.text}' was read as '{correction}'.")
        elif _is_verb(tokens, index) or _is_of_the_request(tokens, index):
            read.append(replace(token, tag="filler"))
            remarks.append(f"The word '{token.text}' has no part in the rule.")
        else:
            read.append(token)
    return read, remarks


def _correction(word: str, phrases: Phrases) -> str | None:
    """A letter too many, too few or swapped. A wrong letter more often makes another word: closet, winter."""
    if len(word) < _MIN_MISSPELT_LETTERS:
        return None
    found = {phrases[(near,)]: near for near in _near_words(word) if (near,) in phrases and len(near) >= 4}
    # A word that would vanish, or become a number, is too much to guess.
    if len(found) != 1 or any(map(_is_unsafe, next(iter(found)))):
        return None
    return next(iter(found.values()))


def _is_unsafe(meaning: Meaning) -> bool:
    return meaning.tag in ("filler", "number", "multiplier", "because")


def _near_words(word: str) -> Iterator[str]:
    """The ends stay: a smoker is no smoke."""
    for cut in range(1, len(word)):
        head, tail = word[:cut], word[cut:]
        yield from (head + letter + tail for letter in _LETTERS)
        if len(tail) > 1:
            yield head + tail[1:]
            yield head + tail[1] + tail[0] + tail[2:]


def _is_verb(tokens: list[Token], index: int) -> bool:
    """As in "the freezer wanders above -12", where the comparison says it all."""
    if index + 1 == len(tokens) or tokens[index + 1].text.casefold() not in _PLACES:
        return False
    word, before = tokens[index].text.casefold(), tag_at(tokens, index - 1)
    if before in ("must", "not"):
        return not word.endswith("ly")
    return before in ("name", "type") and word.endswith(("s", "ing", "ed"))


def _is_of_the_request(tokens: list[Token], index: int) -> bool:
    """As in "send me a cheeky ping if". A preposition would start a condition: "tell me during dinner if"."""
    start = next((place + 1 for place in range(index, -1, -1) if tokens[place].tag in _BORDERS), 0)
    end = next((place for place in range(index, len(tokens)) if tokens[place].tag in _BORDERS), len(tokens))
    words = tokens[start:end]
    is_request = tag_at(tokens, start - 1) != "if" and all(word.tag in _OF_A_REQUEST for word in words)
    is_plain = not any(word.tag == "filler" and word.detail == "preposition" for word in tokens[start:index])
    is_to_me = any(word.detail == "me" for word in words) and any(word.tag == "tell" for word in words)
    has_article = "one" in (tag_at(tokens, index - 1), tag_at(tokens, index - 2))
    return is_request and is_plain and is_to_me and has_article
