"""From what a server sent to a Reply that can be acted on, or an UnusableReply that says why not."""

import json
import secrets
from collections.abc import Collection
from typing import Any

from bridge.models.completion import NATIVE, Completion, WrittenCall
from bridge.models.conform import conform
from bridge.models.embedded_json import objects_in
from bridge.models.errors import UnusableReply
from bridge.models.messages import ModelMessage, Reply, ToolCall
from bridge.models.text_calls import split_calls
from bridge.util.encoding import from_json
from bridge.util.text import one_line
from heartbeat.judging.answer import Answer
from heartbeat.judging.silence import strip_reasoning

MAX_CALLS = 32
MAX_KEPT_REASONING_CHARS = 2000


class OutOfTokens(UnusableReply):
    """Asking another way would spend the same tokens again."""


def read_reply(completion: Completion, model: str, offered: Collection[str], answer: Answer | None) -> Reply:
    text, written = strip_reasoning(completion.text), completion.calls
    if not written:
        text, written = split_calls(text, offered)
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
    """Each call once and with an id of its own, and by id what must go back with it."""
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
    """The arguments are written anew, because servers refuse a history that holds broken JSON."""
    function = {"name": call.name, "arguments": json.dumps(call.arguments, ensure_ascii=False)}
    return {"id": call.id, "type": "function", "function": function}


def _answer(answer: Answer, offers: list[ToolCall], text: str) -> dict[str, Any]:
    """Several lists, as from one call for each check, are joined; otherwise the last word counts."""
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
    for *_, found in reversed(list(objects_in(text))):
        wrapped = found.keys() == {answer.name} and answer.name not in answer.schema.get("properties", {})
        try:
            given: dict[str, Any] = conform(found[answer.name] if wrapped else found, answer.schema)
        except ValueError as error:
            problem = error
        else:
            return given
    raise problem
