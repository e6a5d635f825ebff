"""A scripted OpenAI-compatible server on loopback, for Chat Completions and the Responses API.

    model.reply("Hello.")                                    # queued: one for each request
    model.reply(call("read_file", path="a.md"), "It says hi.")
    model.reply(error(503), error(429, headers={"Retry-After": "7"}), HANG)
    model.always(lambda request: "NO_REPLY")                 # once the queue is empty
    assert model.requests[0].tools == ["read_file"]

A reply is a text, what `say`, `call`, `calls`, `error` or `raw` return, HANG, or a function from a Request to one.
"""

import asyncio
import itertools
import json
import socket
import threading
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

HANG = object()
"""Accept the request and say nothing. After `release()` the next reply answers it."""

_call_ids = itertools.count(1)


@dataclass(frozen=True)
class Request:
    path: str
    headers: dict
    body: dict

    @property
    def model(self):
        return self.body["model"]

    @property
    def key(self):
        return self.headers.get("authorization", "").removeprefix("Bearer ")

    @property
    def messages(self):
        return self.body.get("messages") or self.body["input"]

    @property
    def tools(self):
        """The names of the tools that were offered."""
        return [tool.get("function", tool)["name"] for tool in self.body.get("tools", [])]

    @property
    def schema_name(self):
        """The name of the JSON schema that the answer must fit, if there is one."""
        return self.body.get("response_format", {}).get("json_schema", {}).get("name")

    @property
    def text(self):
        """The text of all messages."""
        texts = (message.get("content") or message.get("output") for message in self.messages)
        return "\n".join(text for text in texts if isinstance(text, str))


@dataclass(frozen=True)
class Said:
    text: str | None = None
    calls: tuple = ()
    finish: str = "stop"
    tokens: tuple | None = (100, 10)
    fields: dict = field(default_factory=dict)

    def using(self, input_tokens, output_tokens):
        return replace(self, tokens=(input_tokens, output_tokens))

    def as_chat(self):
        message = {"role": "assistant", "content": self.text, **self.fields}
        if self.calls:
            message["tool_calls"] = [
                {"id": f"call_{next(_call_ids)}", "type": "function", "function": function} for function in self.calls
            ]
        usage = self.tokens and {"prompt_tokens": self.tokens[0], "completion_tokens": self.tokens[1]}
        return {"choices": [{"index": 0, "message": message, "finish_reason": self.finish}], "usage": usage}

    def as_response(self):
        output = [{"type": "function_call", "call_id": f"call_{next(_call_ids)}", **each} for each in self.calls]
        if self.text is not None:
            content = [{"type": "output_text", "text": self.text}]
            output.insert(0, {"type": "message", "role": "assistant", "content": content})
        usage = self.tokens and {"input_tokens": self.tokens[0], "output_tokens": self.tokens[1]}
        return {"status": "incomplete" if self.finish == "length" else "completed", "output": output, "usage": usage}


@dataclass(frozen=True)
class Raw:
    status: int
    body: bytes
    headers: dict


def say(text, *, finish="stop", tokens=(100, 10), **fields):
    """A text, with further fields of the message such as `reasoning_content`."""
    return Said(text, finish=finish, tokens=tokens, fields=fields)


def call(name, arguments=None, /, **keywords):
    """A tool call. Arguments given as one string are sent as they are."""
    text = arguments if isinstance(arguments, str) else json.dumps({**(arguments or {}), **keywords})
    return Said(calls=({"name": name, "arguments": text},), finish="tool_calls")


def calls(*several, text=None):
    return Said(text, tuple(each for said in several for each in said.calls), "tool_calls")


def raw(body, status=200, headers=None):
    """Exactly this body: a text as it is, anything else as JSON."""
    return Raw(status, (body if isinstance(body, str) else json.dumps(body)).encode(), headers or {})


def error(status, message="Something went wrong", *, headers=None, **fields):
    return raw({"error": {"message": message, **fields}}, status, headers)


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def setup(self):
        super().setup()
        self.server.model.connections.append(self.connection)
        if self.server.model.keeps_alive:
            self.protocol_version = "HTTP/1.1"

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self._send(self.server.model.answer(Request(self.path, {k.lower(): v for k, v in self.headers.items()}, body)))

    def do_GET(self):
        self._send(self.server.model.pages.get(self.path, error(404, "Not found")))

    def _send(self, reply):
        with suppress(ConnectionError):
            self.send_response(reply.status)
            for name, value in {"Content-Type": "application/json", **reply.headers}.items():
                self.send_header(name, value)
            self.send_header("Content-Length", str(len(reply.body)))
            self.end_headers()
            self.wfile.write(reply.body)

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


class ScriptedModel:
    def __init__(self):
        self.requests = []
        self.connections = []
        self.keeps_alive = False
        self.pages = {}
        """What a GET gives, by path."""
        self.port = 0
        self._queue = deque()
        self._default = error(400, "The test scripted no reply for this request")
        self._released = threading.Event()
        self._server = None

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}/v1"

    def config(self, **keys):
        """An entry of the `models` section."""
        return {"base_url": self.url, "model": "scripted", **keys}

    def reply(self, *replies):
        self._queue.extend(replies)

    def always(self, reply):
        self._default = reply

    def release(self):
        """Let the requests that hang go on."""
        released, self._released = self._released, threading.Event()
        released.set()

    async def asked(self, times=1):
        """Wait until so many requests have arrived in all."""
        async with asyncio.timeout(20):
            while len(self.requests) < times:
                await asyncio.sleep(0.005)

    def answer(self, request):
        released = self._released
        reply = self._next(request)
        self.requests.append(request)
        while reply is HANG:
            released.wait()
            released = self._released
            reply = self._next(request) if self._server else error(503, "The server is stopping")
        if isinstance(reply, str):
            reply = say(reply)
        if isinstance(reply, Said):
            reply = raw(reply.as_response() if request.path.endswith("/responses") else reply.as_chat())
        return reply

    def _next(self, request):
        try:
            reply = self._queue.popleft()
        except IndexError:
            reply = self._default
        return reply(request) if callable(reply) else reply

    def start(self):
        """Listen; after `stop`, on the same port again."""
        self._server = _Server(("127.0.0.1", self.port), _Handler)
        self._server.model = self
        self.port = self._server.server_port
        threading.Thread(target=self._server.serve_forever, args=(0.2,), daemon=True).start()
        return self

    def stop(self):
        """Refuse connections."""
        server, self._server = self._server, None
        if server:
            self.release()
            with suppress(OSError):  # Ends the poll at once on Linux; macOS refuses it for a listening socket.
                server.socket.shutdown(socket.SHUT_RDWR)
            server.shutdown()
            server.server_close()


@pytest.fixture
def model():
    server = ScriptedModel().start()
    yield server
    server.stop()
