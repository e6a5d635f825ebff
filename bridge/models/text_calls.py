"""Tool calls that a model wrote as JSON in its text, because it or its server knows no better."""

import re
from collections.abc import Collection
from typing import Any

from bridge.models.completion import WrittenCall
from bridge.models.embedded_json import objects_in

_MARKUP = re.compile(
    r"</?(?:tool_calls?|function_calls?|function)>|\[/?(?:TOOL_CALLS|(?:END_)?TOOL_REQUEST)\]|<\|python_tag\|>|```[a-z_]*"
)
_NAME_BEFORE = re.compile(r"(?:<function=|\[TOOL_CALLS\])([\w.-]{1,64})(?:>|\[ARGS\])\s{0,8}\Z")


def split_calls(text: str, offered: Collection[str]) -> tuple[str, list[WrittenCall]]:
    """The text without its calls, and the calls. Amid prose, only a call to a tool that was offered counts."""
    calls: list[WrittenCall] = []
    prose, position = "", 0
    for start, end, found in objects_in(text):
        named = _NAME_BEFORE.search(text, max(start - 100, position), start)
        if written := [WrittenCall("", named[1], found)] if named else _calls_in(found):
            calls += written
            prose += text[position : named.start() if named else start]
            position = end
    prose = _MARKUP.sub("", prose + text[position:]).strip("[],; \r\n\t")
    if not calls or (prose and not any(call.name in offered for call in calls)):
        return text, []
    return prose, calls


def _calls_in(found: Any) -> list[WrittenCall]:
    if isinstance(found, list):
        return [call for item in found for call in _calls_in(item)]
    if not isinstance(found, dict):
        return []
    for wrapper in ("tool_calls", "tool_call", "function_call", "function"):
        if isinstance(found.get(wrapper), dict | list):
            return _calls_in(found[wrapper])
    name = found.get("name") or found.get("tool") or found.get("function")
    arguments = [found[key] for key in ("arguments", "parameters", "args") if key in found]
    # With a description it is the tool's definition, repeated from the prompt.
    is_call = isinstance(name, str) and arguments and "description" not in found
    return [WrittenCall("", str(name), arguments[0])] if is_call else []
