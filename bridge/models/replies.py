"""Turns a completion into a Reply that can be acted on, or raises an UnusableReply that says why not."""

import json
import re
import secrets
from collections.abc import Collection, Iterator
from typing import Any

from bridge.models.completion import NATIVE, Completion, WrittenCall
from bridge.models.conform import conform
from bridge.models.errors import UnusableReply
from bridge.models.messages import ModelMessage, Reply, ToolCall
from bridge.util.encoding import from_json, sanitize
from bridge.util.text import one_line
from heartbeat.judging.answer import Answer
from heartbeat.judging.silence import strip_reasoning

MAX_CALLS = 32
MAX_KEPT_REASONING_CHARS = 2000

_MARKUP = re.compile(
    r"</?(?:tool_calls?|function_calls?|function)>|\[/?(?:TOOL_CALLS|(?:END_)?TOOL_REQUEST)\]|<\|python_tag\|>|```[a-z_]*"
)
_NAME_BEFORE = re.compile(r"(?:<function=|\[TOOL_CALLS\])([\w.-]{1,64})(?:>|\[ARGS\])\s{0,8}\Z")

MAX_JSON_ATTEMPTS = 200

# Small models put real line breaks into strings.
_DECODER = json.JSONDecoder(strict=False)


class OutOfTokens(UnusableReply):
    """Asking another way would spend the same tokens again."""


def read_reply(completion: Completion, model: str, offered: Collection[str], answer: Answer | None) -> Reply:
    text, written = strip_reasoning(completion.text), completion.calls
    if not written:
        text, written = _split_calls(text, offered)
    if not text and not written:
        raise _why_empty(completion)
    calls, natives = _distinct(written)
    given = None
    if answer:
        offers = [call for call in calls if call.name == answer.name]
        calls = [call for call in calls if call.name != answer.name]
        try:
            given = _answer(answer, offers, "" if calls else text)
        except ValueError as problem:
            if not calls:
                raise UnusableReply(f"unusable reply: {problem}") from None
        if given is not None and not offers:
            text = ""
    message: ModelMessage = {"role": "assistant", "content": text}
    if calls:
        message["tool_calls"] = [_as_sent(call) for call in calls]
        message[NATIVE] = {model: {**completion.native, "calls": natives}}
    elif given is not None:
        message["content"] = json.dumps(given, ensure_ascii=False)
    if not calls and isinstance(reasoning := completion.native.get("fields", {}).get("reasoning_content"), str):
        # DeepSeek wants it back in later turns. All of it would crowd those turns out of the session.
        message[NATIVE] = {model: {"fields": {"reasoning_content": reasoning[:MAX_KEPT_REASONING_CHARS]}}}
    return Reply(text, tuple(calls), given, message, completion.cut_off)


def _why_empty(completion: Completion) -> UnusableReply:
    if completion.refusal:
        return UnusableReply(f"no answer: {str(completion.refusal)[:200]}")
    if not completion.cut_off:
        return UnusableReply("no answer: the reply is empty")
    reason = "no answer: the output allowance ran out first; lower `thinking`, or raise `max_tokens` under `options`"
    thought = completion.text.strip() or any(completion.native.values()) or completion.output_tokens
    return OutOfTokens(reason) if thought else UnusableReply(reason)


def _distinct(written: list[WrittenCall]) -> tuple[list[ToolCall], dict[str, Any]]:
    """Returns each call once and with an id of its own, and by id what must go back with it."""
    if len(written) > MAX_CALLS:
        raise UnusableReply(f"unusable reply: it makes more than {MAX_CALLS} tool calls at once")
    calls: list[ToolCall] = []
    natives: dict[str, Any] = {}
    for each in written:
        # Mistral accepts only ids of nine letters and digits.
        call = _read_call(each, each.id if each.id and each.id not in natives else secrets.token_hex(5)[:9])
        if not any((call.name, call.arguments, call.error) == (old.name, old.arguments, old.error) for old in calls):
            calls.append(call)
            natives[call.id] = each.native
    return calls, natives


def _read_call(written: WrittenCall, call_id: str) -> ToolCall:
    arguments, name = written.arguments or {}, written.name[:100]
    try:
        arguments = from_json(arguments, lenient=True) if isinstance(arguments, str) else arguments
    except ValueError as problem:
        return ToolCall(call_id, name, {}, f"the arguments are not valid JSON ({problem})")
    if not isinstance(arguments, dict):
        return ToolCall(call_id, name, {}, "the arguments are not a JSON object")
    return ToolCall(call_id, name, arguments)


def _as_sent(call: ToolCall) -> dict[str, Any]:
    """Writes the arguments anew, because servers refuse a history that holds broken JSON."""
    function = {"name": call.name, "arguments": json.dumps(call.arguments, ensure_ascii=False)}
    return {"id": call.id, "type": "function", "function": function}


def _answer(answer: Answer, offers: list[ToolCall], text: str) -> dict[str, Any]:
    """Joins the lists of several calls, as of one for each check. Of any other value, the last one counts."""
    if errors := [offer.error for offer in offers if offer.error]:
        raise ValueError(errors[0])
    if offers:
        parts = [conform(offer.arguments, answer.schema) for offer in offers]
        merged: dict[str, Any] = {}
        for key, value in (item for part in parts for item in part.items()):
            joins = isinstance(value, list) and isinstance(merged.get(key), list)
            merged[key] = merged[key] + value if joins else value
        return merged
    return _answer_in(text, answer)


def _answer_in(text: str, answer: Answer) -> dict[str, Any]:
    problem = ValueError(f"expected '{answer.name}', but got: {one_line(text, 120)}")
    for *_, found in reversed(list(_objects_in(text))):
        wrapped = found.keys() == {answer.name} and answer.name not in answer.schema.get("properties", {})
        try:
            given: dict[str, Any] = conform(found[answer.name] if wrapped else found, answer.schema)
        except ValueError as error:
            problem = error
        else:
            return given
    raise problem


def _split_calls(text: str, offered: Collection[str]) -> tuple[str, list[WrittenCall]]:
    """Takes out the calls that a model wrote as JSON in its text. Amid prose, only one to an offered tool counts."""
    calls: list[WrittenCall] = []
    prose, position = "", 0
    for start, end, found in _objects_in(text):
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


def _objects_in(text: str) -> Iterator[tuple[int, int, dict[str, Any]]]:
    """Yields each outermost JSON object among other text, with its start and end."""
    position = 0
    for _ in range(MAX_JSON_ATTEMPTS):
        if (start := text.find("{", position)) < 0:
            return
        try:
            found, position = _DECODER.raw_decode(text, start)
            yield start, position, sanitize(found)
        except (ValueError, RecursionError):
            position = start + 1
