"""Keeps text as text on the services that read markup even in what Apprise sends as plain text."""

import re

_INVISIBLE = "\u200b"
_CALL_TO_ALL = re.compile(r"(?i)(?<![a-z0-9])@(?=(?:everyone|here|channel|all|room)\b)|(?<=<)@")
_TAG = re.compile(r"<(?=[A-Za-z/@])")
# A backslash in a link would become part of its address.
_MARKDOWN = re.compile(
    r"(?P<link>https?://[^\s<>\[\]()*`|\\]+)|[\\*_~`|\[\]<]|(?<!\S)[#>]|^ *-(?=#|--)|^=(?==)", re.MULTILINE
)


def without_mentions(text: str) -> str:
    """Breaks up `@everyone` and its like by a space without width, since no service has an escape for them."""
    return _CALL_TO_ALL.sub(f"@{_INVISIBLE}", text)


def without_tags(text: str) -> str:
    return _TAG.sub(f"<{_INVISIBLE}", without_mentions(text))


def without_commands(text: str) -> str:
    """Keeps the companion apps from taking a message such as `command_dnd` or `TTS` for an order."""
    return f"{_INVISIBLE}{text}" if re.fullmatch(r"(?i)\s*(?:[a-z]+_\w+|tts)\s*", text) else text


def without_markdown(text: str) -> str:
    return _MARKDOWN.sub(lambda found: found["link"] or f"{found[0][:-1]}\\{found[0][-1]}", without_mentions(text))
