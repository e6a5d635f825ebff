"""The Chat Completions API. A request holds as few parameters as will do, since each one is refused by some server."""

import hashlib
from collections.abc import Iterator
from typing import Any

from bridge.models.completion import Completion, CompletionRequest, WrittenCall, count, native_of, text_of
from bridge.models.errors import server_error
from bridge.models.messages import ModelMessage, as_sent

PATH = "/chat/completions"

_NATIVE_FIELDS = ("reasoning", "reasoning_content", "reasoning_details", "extra_content")
# What Gemini documents for a call that it did not make itself.
_NO_SIGNATURE = {"extra_content": {"google": {"thought_signature": "skip_thought_signature_validator"}}}
# Some of DeepSeek's models take empty reasoning for none.
_NO_REASONING = {"reasoning_content": " "}


def write(request: CompletionRequest) -> dict[str, Any]:
    messages = [_message(message, request) for message in _with_portable_ids(request.messages, request.model)]
    body = {**request.options, "model": request.model, "messages": messages}
    if request.tools:
        functions = ({"name": t.name, "description": t.description, "parameters": t.schema} for t in request.tools)
        body["tools"] = [{"type": "function", "function": function} for function in functions]
    if request.must_call:
        body["tool_choice"] = "required"
    if request.format:
        schema = {"name": request.format.name, "schema": request.format.schema}
        body["response_format"] = {"type": "json_schema", "json_schema": schema}
    if request.thinking:
        body["reasoning_effort"] = request.thinking
    return body


def _with_portable_ids(messages: list[ModelMessage], model: str) -> Iterator[ModelMessage]:
    """Another model's calls get ids of nine letters and digits, the only kind that Mistral accepts."""
    renamed: dict[str, str] = {}
    for message in messages:
        if calls := message.get("tool_calls"):
            foreign = [] if native_of(message, model) else [call["id"] for call in calls]
            renamed = {old: hashlib.sha256(old.encode()).hexdigest()[:9] for old in foreign}
            yield message | {"tool_calls": [call | {"id": renamed.get(call["id"], call["id"])} for call in calls]}
        elif message.get("tool_call_id") in renamed:
            yield message | {"tool_call_id": renamed[message["tool_call_id"]]}
        else:
            yield message


def _message(message: ModelMessage, request: CompletionRequest) -> ModelMessage:
    native = native_of(message, request.model)
    sent: ModelMessage = as_sent(message) | native.get("fields", {})
    if request.needs_reasoning and message["role"] == "assistant" and not sent.get("reasoning_content"):
        sent |= _NO_REASONING
    if calls := message.get("tool_calls"):
        first, *others = (call | native.get("calls", {}).get(call["id"], {}) for call in calls)
        # Gemini signs only the first of the calls that it makes at once.
        sent["tool_calls"] = [_NO_SIGNATURE | first if request.needs_signatures else first, *others]
    return sent


def read(body: dict[str, Any]) -> Completion:
    choice = body["choices"][0]
    if choice.get("error"):
        raise server_error(200, choice)
    message, finish = choice["message"], choice.get("finish_reason")
    return Completion(
        text=text_of(message.get("content")),
        calls=[_call(call) for call in message.get("tool_calls") or ()],
        native={"fields": _native(message)},
        cut_off=finish == "length",
        refusal=message.get("refusal") or ("its content filter stopped it" if finish == "content_filter" else None),
        input_tokens=count(body.get("usage"), "prompt_tokens"),
        output_tokens=count(body.get("usage"), "completion_tokens"),
        from_ollama=body.get("system_fingerprint") == "fp_ollama",
    )


def _call(call: dict[str, Any]) -> WrittenCall:
    function = call["function"]
    return WrittenCall(str(call.get("id") or ""), str(function["name"]), function.get("arguments"), _native(call))


def _native(part: dict[str, Any]) -> dict[str, Any]:
    return {key: part[key] for key in _NATIVE_FIELDS if part.get(key) is not None}
