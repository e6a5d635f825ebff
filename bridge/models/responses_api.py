"""The Responses API, used without state: the server is asked to store nothing."""

from collections.abc import Iterator
from typing import Any

from bridge.models.completion import Completion, CompletionRequest, WrittenCall, count, native_of, text_of
from bridge.models.messages import ModelMessage

PATH = "/responses"


def write(request: CompletionRequest) -> dict[str, Any]:
    items = [item for message in request.messages for item in _items(message, request.model)]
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


def _items(message: ModelMessage, model: str) -> Iterator[dict[str, Any]]:
    if message["role"] == "tool":
        yield {"type": "function_call_output", "call_id": message["tool_call_id"], "output": message["content"]}
        return
    yield from native_of(message, model).get("items", ())
    if message.get("content"):
        # llama.cpp refuses an assistant's message without `type`.
        yield {"type": "message", "role": message["role"], "content": message["content"]}
    for call in message.get("tool_calls", ()):
        yield {"type": "function_call", "call_id": call["id"], **call["function"]}


def read(body: dict[str, Any]) -> Completion:
    def items(kind: str) -> list[dict[str, Any]]:
        return [item for item in body["output"] if item["type"] == kind]

    parts = [part for message in items("message") for part in message["content"]]
    # With nothing stored, a bare id of reasoning would be unknown to the server.
    reasoning = [item for item in items("reasoning") if item.get("encrypted_content") or item.get("content")]
    return Completion(
        text=text_of(parts),
        calls=[
            WrittenCall(str(call.get("call_id") or ""), str(call["name"]), call.get("arguments"))
            for call in items("function_call")
        ],
        native={"items": reasoning},
        cut_off=body.get("status") == "incomplete",
        refusal=next((part["refusal"] for part in parts if part.get("type") == "refusal"), None),
        input_tokens=count(body.get("usage"), "input_tokens"),
        output_tokens=count(body.get("usage"), "output_tokens"),
    )
