"""Writes a request and reads its completion, in the Chat Completions API and in the Responses API.

A request holds as few parameters as will do, since each one is refused by some server.
"""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from bridge.models.errors import server_error
from bridge.models.messages import ModelMessage, ToolSpec, as_sent

NATIVE = "_native"
"""The key of a message under which it keeps what only its own model may get back: reasoning and signatures."""

_NATIVE_FIELDS = ("reasoning", "reasoning_content", "reasoning_details", "extra_content")
# What Gemini documents for a call that it did not make itself.
_NO_SIGNATURE = {"extra_content": {"google": {"thought_signature": "skip_thought_signature_validator"}}}
# Some of DeepSeek's models take empty reasoning for none.
_NO_REASONING = {"reasoning_content": " "}


@dataclass(frozen=True, slots=True)
class CompletionRequest:
    model: str
    messages: list[ModelMessage]
    tools: tuple[ToolSpec, ...] = ()
    must_call: bool = False
    format: ToolSpec | None = None
    thinking: str | None = None
    options: dict[str, Any] = field(default_factory=dict)
    needs_reasoning: bool = False
    """Whether each of the model's messages must have `reasoning_content`, also one that it did not write."""
    needs_signatures: bool = False


@dataclass(frozen=True, slots=True)
class WrittenCall:
    """A tool call as it arrived. Any part of it may be missing or broken."""

    id: str
    name: str
    arguments: object
    native: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Completion:
    text: str
    calls: list[WrittenCall]
    native: dict[str, Any]
    cut_off: bool
    refusal: str | None
    input_tokens: int | None
    output_tokens: int | None
    from_ollama: bool = False


def _native_of(message: ModelMessage, model: str) -> dict[str, Any]:
    native: dict[str, Any] = message.get(NATIVE, {}).get(model, {})
    return native


def _text_of(content: object) -> str:
    """Takes a string or a list of parts."""
    if isinstance(content, list):
        return "".join(part["text"] for part in content if part.get("type") in ("text", "output_text"))
    return content if isinstance(content, str) else ""


def _token_count(usage: object, key: str) -> int | None:
    value = usage.get(key) if isinstance(usage, dict) else None
    return value if isinstance(value, int) and 0 < value < 10**9 else None


def write_chat(request: CompletionRequest) -> dict[str, Any]:
    messages = [_chat_message(message, request) for message in _with_portable_ids(request.messages, request.model)]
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
    """Gives another model's calls ids of nine letters and digits, the only kind that Mistral accepts."""
    renamed: dict[str, str] = {}
    for message in messages:
        if calls := message.get("tool_calls"):
            foreign = [] if _native_of(message, model) else [call["id"] for call in calls]
            renamed = {old: hashlib.sha256(old.encode()).hexdigest()[:9] for old in foreign}
            yield message | {"tool_calls": [call | {"id": renamed.get(call["id"], call["id"])} for call in calls]}
        elif message.get("tool_call_id") in renamed:
            yield message | {"tool_call_id": renamed[message["tool_call_id"]]}
        else:
            yield message


def _chat_message(message: ModelMessage, request: CompletionRequest) -> ModelMessage:
    native = _native_of(message, request.model)
    sent: ModelMessage = as_sent(message) | native.get("fields", {})
    if request.needs_reasoning and message["role"] == "assistant" and not sent.get("reasoning_content"):
        sent |= _NO_REASONING
    if calls := message.get("tool_calls"):
        first, *others = (call | native.get("calls", {}).get(call["id"], {}) for call in calls)
        # Gemini signs only the first of the calls that it makes at once.
        sent["tool_calls"] = [_NO_SIGNATURE | first if request.needs_signatures else first, *others]
    return sent


def read_chat(body: dict[str, Any]) -> Completion:
    choice = body["choices"][0]
    if choice.get("error"):
        raise server_error(200, choice)
    message, finish = choice["message"], choice.get("finish_reason")
    return Completion(
        text=_text_of(message.get("content")),
        calls=[_chat_call(call) for call in message.get("tool_calls") or ()],
        native={"fields": _native_fields(message)},
        cut_off=finish == "length",
        refusal=message.get("refusal") or ("its content filter stopped it" if finish == "content_filter" else None),
        input_tokens=_token_count(body.get("usage"), "prompt_tokens"),
        output_tokens=_token_count(body.get("usage"), "completion_tokens"),
        from_ollama=body.get("system_fingerprint") == "fp_ollama",
    )


def _chat_call(call: dict[str, Any]) -> WrittenCall:
    function = call["function"]
    return WrittenCall(
        str(call.get("id") or ""), str(function["name"]), function.get("arguments"), _native_fields(call)
    )


def _native_fields(part: dict[str, Any]) -> dict[str, Any]:
    return {key: part[key] for key in _NATIVE_FIELDS if part.get(key) is not None}


def write_responses(request: CompletionRequest) -> dict[str, Any]:
    """Uses the Responses API without state: the server is asked to store nothing."""
    items = [item for message in request.messages for item in _response_items(message, request.model)]
    body = {"store": False, **request.options, "model": request.model, "input": items}
    if request.tools:
        # Here `strict` is on by default, which would make every optional argument required.
        body["tools"] = [
            {"type": "function", "name": t.name, "description": t.description, "parameters": t.schema, "strict": False}
            for t in request.tools
        ]
    if request.must_call:
        body["tool_choice"] = "required"
    if request.format:
        schema = {"name": request.format.name, "schema": request.format.schema, "strict": False}
        body["text"] = {"format": {"type": "json_schema", **schema}}
    if request.thinking:
        body["reasoning"] = {"effort": request.thinking}
    return body


def _response_items(message: ModelMessage, model: str) -> Iterator[dict[str, Any]]:
    if message["role"] == "tool":
        yield {"type": "function_call_output", "call_id": message["tool_call_id"], "output": message["content"]}
        return
    yield from _native_of(message, model).get("items", ())
    if message.get("content"):
        # llama.cpp refuses an assistant's message without `type`.
        yield {"type": "message", "role": message["role"], "content": message["content"]}
    for call in message.get("tool_calls", ()):
        yield {"type": "function_call", "call_id": call["id"], **call["function"]}


def read_responses(body: dict[str, Any]) -> Completion:
    def items(kind: str) -> list[dict[str, Any]]:
        return [item for item in body["output"] if item["type"] == kind]

    parts = [part for message in items("message") for part in message["content"]]
    # With nothing stored, a bare id of reasoning would be unknown to the server.
    reasoning = [item for item in items("reasoning") if item.get("encrypted_content") or item.get("content")]
    return Completion(
        text=_text_of(parts),
        calls=[
            WrittenCall(str(call.get("call_id") or ""), str(call["name"]), call.get("arguments"))
            for call in items("function_call")
        ],
        native={"items": reasoning},
        cut_off=body.get("status") == "incomplete",
        refusal=next((part["refusal"] for part in parts if part.get("type") == "refusal"), None),
        input_tokens=_token_count(body.get("usage"), "input_tokens"),
        output_tokens=_token_count(body.get("usage"), "output_tokens"),
    )
