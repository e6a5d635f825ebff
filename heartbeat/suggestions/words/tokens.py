"""Splits a text into words, and gives each phrase its meaning."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

MAX_PHRASE_WORDS = 8
_MAX_COMPOUND_LETTERS = 40
_MIN_PART_LETTERS = 3
_LINKS = ("", "n", "s", "en")
_PARTS_OF_COMPOUNDS = ("name", "type", "device")
_HAN = "\u3400-\u9fff"
_WORD = re.compile(
    r"[0-9]{1,2}(?::|h(?=[0-5][0-9]\b))[0-9]{2}"
    rf"|(?:(?<![^\W{_HAN}])(?<![°%])[-−–])?[0-9]+(?: [0-9]{{3}}\b|[.,][0-9]+)*"
    rf"|[{_HAN}]|[^\W\d_{_HAN}]+|[<>]=|[^\s_'’\"“”„«»*`]"
)


class Meaning(NamedTuple):
    tag: str
    detail: str = ""


Phrases = Mapping[tuple[str, ...], tuple[Meaning, ...]]


@dataclass(frozen=True, slots=True)
class Token:
    tag: str
    text: str
    """As the owner wrote it."""
    detail: str = ""
    number: float = 0


def split_words(text: str) -> list[str]:
    """Each Chinese character is a word, and an emoji is none."""
    words = _WORD.findall(unicodedata.normalize("NFKC", text.replace("º", "°").replace("´", "'")))
    return [word for word in words if word == "°" or unicodedata.category(word[0]) not in ("So", "Mn", "Cf")]


def folded(word: str) -> str:
    return "".join(sign for sign in unicodedata.normalize("NFD", word.casefold()) if not unicodedata.combining(sign))


def phrase_of(text: str) -> tuple[str, ...]:
    return tuple(map(folded, split_words(text)))


def text_of(tokens: Iterable[Token]) -> str:
    return _joined(dict.fromkeys(token.text for token in tokens))


def read_tokens(text: str, phrases: Phrases) -> list[Token]:
    """The longest phrase wins. What none covers has the tag `digits` or `unknown`."""
    words = split_words(text)
    keys, tokens, start = [folded(word) for word in words], [], 0
    while start < len(words):
        ends = range(min(len(words), start + MAX_PHRASE_WORDS), start, -1)
        end = next((end for end in ends if tuple(keys[start:end]) in phrases), start + 1)
        meanings = phrases.get(tuple(keys[start:end])) or _unlisted(keys[start], phrases)
        tokens += [Token(tag, _joined(words[start:end]), detail) for tag, detail in meanings]
        start = end
    return tokens


def tag_at(tokens: Sequence[Token], index: int) -> str:
    return tokens[index].tag if 0 <= index < len(tokens) else ""


def _joined(words: Iterable[str]) -> str:
    return re.sub(f"(?<=[{_HAN}]) | (?=[{_HAN}])", "", " ".join(words))


def _unlisted(word: str, phrases: Phrases) -> tuple[Meaning, ...]:
    if word[-1:].isascii() and word[-1:].isdecimal():
        return (Meaning("digits", word),)
    parts = next(_compounds(word, phrases), None) if len(word) <= _MAX_COMPOUND_LETTERS else None
    return parts or (Meaning("unknown", word),)


def _compounds(word: str, phrases: Phrases) -> Iterator[tuple[Meaning, ...]]:
    """As in Küchenfenster."""
    for cut in range(len(word), _MIN_PART_LETTERS - 1, -1):
        head = phrases.get((word[:cut],))
        if not head or head[0].tag not in _PARTS_OF_COMPOUNDS:
            continue
        if cut == len(word):
            yield head
        for link in (link for link in _LINKS if word[cut:].startswith(link)):
            yield from (head + rest for rest in _compounds(word[cut + len(link) :], phrases))
