"""Reads numbers, and joins each with its unit into a `level`, a `duration` in seconds or a `count`."""

import re
from dataclasses import replace

from heartbeat.suggestions.words.languages.language import Language
from heartbeat.suggestions.words.refusal import NoRule
from heartbeat.suggestions.words.tokens import Token, tag_at, text_of

_MAX_NUMBER = 10**7
_TIME = re.compile(r"([0-9]{1,2})[:h]([0-9]{2})")


def read_numbers(tokens: list[Token], language: Language) -> list[Token]:
    """Digits and number words become `number`. One written as 22:30 has the detail `time`, and counts hours."""
    read: list[Token] = []
    words: list[Token] = []
    for token in [*tokens, Token("end", "")]:
        if token.tag in ("number", "multiplier"):
            words.append(token)
            continue
        read += _from_words(words)
        words = []
        read.append(_from_digits(token, language) if token.tag == "digits" else token)
    return _with_signs(read[:-1])


def read_quantities(tokens: list[Token]) -> list[Token]:
    read: list[Token] = []
    for token in _with_fractions(tokens):
        last = tag_at(read, len(read) - 1)
        if token.tag == "seconds" and last in ("number", "one"):
            amount = read.pop()
            seconds = (amount.number if amount.tag == "number" else 1) * float(token.detail)
            _add_duration(read, Token("duration", text_of([amount, token]), token.detail, seconds), amount)
        elif token.tag == "fraction" and last == "duration":  # an hour and a half
            read[-1] = replace(read[-1], number=read[-1].number + float(token.detail) * float(read[-1].detail))
        elif token.tag == "unit" and (last == "number" or (last == "level" and read[-1].detail == "degrees")):
            read[-1] = Token("level", text_of([read[-1], token]), token.detail, read[-1].number)
        elif token.tag == "times" and last == "number":
            read[-1] = Token("count", text_of([read[-1], token]), number=read[-1].number)
        else:
            read.append(token)
    return _below_zero([replace(token, tag="level") if token.tag == "number" else token for token in read])


def _add_duration(read: list[Token], duration: Token, amount: Token) -> None:
    """ "1 hour 30 minutes" is one length, and "2 hours a day" is two."""
    index = len(read) - 1 - (tag_at(read, len(read) - 1) == "and")
    if amount.tag == "number" and tag_at(read, index) == "duration" and float(read[index].detail) > duration.number:
        duration = replace(duration, text=text_of([read[index], duration]), number=read[index].number + duration.number)
        del read[index:]
    read.append(duration)


def _from_digits(token: Token, language: Language) -> Token:
    if time := _TIME.fullmatch(token.detail):
        if int(time[2]) >= 60:
            raise NoRule(f"'{token.text}' is no time of day")
        return Token("number", token.text, "time", int(time[1]) + int(time[2]) / 60)
    digits = re.sub("[−–]", "-", token.detail).replace(" ", "")
    separator = re.escape(language.thousands_separator)
    if re.fullmatch(rf"-?[1-9][0-9]{{0,2}}({separator}[0-9]{{3}})+([.,][0-9]{{1,2}})?", digits):
        digits = re.sub(rf"{separator}(?=[0-9]{{3}})", "", digits)
    if not re.fullmatch(r"-?[0-9]+([.,][0-9]{1,2})?", digits) or abs(float(digits.replace(",", "."))) > _MAX_NUMBER:
        raise NoRule(f"which number is '{token.text}'? Write it like 1200 or 2.5")
    return Token("number", token.text, number=float(digits.replace(",", ".")))


def _from_words(words: list[Token]) -> list[Token]:
    parts: list[float] = []
    for word in words:
        value = float(word.detail)
        if word.tag == "multiplier":
            factor = sum(part for part in parts if part < value)
            parts = [*(part for part in parts if part >= value), (factor or 1) * value]
        elif parts and (parts[-1] % 10 or value >= parts[-1]):
            raise NoRule(f"which number is '{text_of(words)}'? Write it in digits")
        else:
            parts.append(value)
    return [Token("number", text_of(words), number=sum(parts))] if words else []


def _with_signs(tokens: list[Token]) -> list[Token]:
    read: list[Token] = []
    for token in tokens:
        if token.tag == "number" and tag_at(read, len(read) - 1) == "minus":
            token = replace(token, text=text_of([read.pop(), token]), number=-token.number)
        read.append(token)
    return read


def _with_fractions(tokens: list[Token]) -> list[Token]:
    """ "Half an hour", "three quarters of an hour" and "two and a half hours" each get one number."""
    read: list[Token] = []
    skip = -1
    for index, token in enumerate(tokens):
        if token.tag != "fraction":
            read += [token] if index != skip else []
            continue
        value, parts = float(token.detail), [token]
        if tag_at(read, len(read) - 1) == "one":
            parts.insert(0, read.pop())
        elif tag_at(read, len(read) - 1) == "number":
            parts.insert(0, read.pop())
            # Nobody counts halves, so 两个半 is two and a half.
            value = parts[0].number + value if value == 0.5 else parts[0].number * value
        if tag_at(read, len(read) - 1) == "and" and tag_at(read, len(read) - 2) in ("number", "one", "seconds"):
            read.pop()
            if read[-1].tag == "seconds":
                read.append(token)
                continue
            parts.insert(0, read.pop())
            value += parts[0].number if parts[0].tag == "number" else 1
        if tag_at(tokens, index + 1) == "one" and tag_at(tokens, index + 2) == "seconds":
            skip = index + 1
        read.append(Token("number", text_of(parts), number=value))
    return read


def _below_zero(tokens: list[Token]) -> list[Token]:
    """As in "ten degrees below zero"."""
    for index, token in enumerate(tokens[:-2]):
        word, zero = tokens[index + 1 : index + 3]
        if token.tag == zero.tag == "level" and word.detail == "<" and zero.number == 0 and not zero.detail:
            return [*tokens[:index], replace(token, number=-token.number), *_below_zero(tokens[index + 3 :])]
    return tokens
