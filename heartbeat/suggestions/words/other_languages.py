"""Has the model put a sentence into English, which code then reads like any other.

The model is shown no devices, so it cannot bend the sentence towards one.
"""

import re
from collections import Counter

from heartbeat.judging.answer import Answer, Ask
from heartbeat.suggestions.words.home import Home, nouns
from heartbeat.suggestions.words.refusal import NoRule
from heartbeat.suggestions.words.tokens import phrase_of, split_words

TRANSLATION = Answer(
    "translation",
    "",
    {"type": "object", "properties": {"english": {"type": "string"}}, "required": ["english"]},
    temperature=0,
)
INSTRUCTIONS = "Translate the text into plain English. Leave out nothing, and keep numbers and codes like X1 unchanged."
_MIN_NAME_LETTERS = 4
_MIN_SHARE_OF_WORDS = 0.6
_NUMBER = re.compile(r"((?<![\w°%])[-−–]|(?<=[^\x00-\u2fff])[-−–])?([0-9]+(?:[.,][0-9]+)*)")


async def in_english(text: str, home: Home, ask: Ask) -> str:
    """It raises NoRule if the translation has lost a number, a name or many words."""
    codes, coded = {}, text
    for number, name in enumerate(_names_in(text, home), start=1):
        codes[f"X{number}"] = name
        coded = re.sub(rf"(?<!\w){re.escape(name)}(?!\w)", f"X{number}", coded)
    english = " ".join(str((await ask(INSTRUCTIONS, coded, TRANSLATION))["english"]).split())
    is_whole = len(english.split()) >= _MIN_SHARE_OF_WORDS * len(coded.split())
    if not is_whole or _numbers(coded) - _numbers(english):
        raise NoRule("the model's translation leaves out a number, a name or a part of it; say it in English")
    if _numbers(coded) and _numbers(english) - _numbers(coded):
        raise NoRule("the model's translation has a number that the sentence has not; write each number in digits")
    return re.sub(r"X[0-9]+", lambda code: codes.get(code[0], code[0]), english)


def _names_in(text: str, home: Home) -> list[str]:
    """Those words of devices' names that would not be found again once they are translated."""
    words = (word for word in dict.fromkeys(split_words(text)) if word.isalpha() and len(word) >= _MIN_NAME_LETTERS)
    return [word for word in words if phrase_of(word) in home.phrases and phrase_of(word) not in nouns()]


def _numbers(text: str) -> Counter[tuple[bool, str]]:
    """Each with its sign. Languages differ in which of the point and the comma they use for what."""
    return Counter((bool(sign), digits.replace(",", ".")) for sign, digits in _NUMBER.findall(text))
