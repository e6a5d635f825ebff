"""One step of a conversation with one model: ask, adapt to what the server refuses, and step down until it answers."""

from dataclasses import dataclass, replace
from typing import Protocol

from bridge.config.models import Model
from bridge.models import output_modes
from bridge.models.completion import Completion, CompletionRequest
from bridge.models.errors import ModelError, UnusableReply
from bridge.models.messages import ModelMessage, Reply, ToolSpec
from bridge.models.output_modes import OutputMode
from bridge.models.refusals import MISSING_REASONING, UNSIGNED_CALLS, schema_of
from bridge.models.replies import OutOfTokens, read_reply
from bridge.models.server import ModelServer
from bridge.models.server_quirks import ServerQuirks, max_prompt_tokens, output_limit
from bridge.models.tokens import estimate_prompt, estimate_tokens
from bridge.models.trimming import fit
from bridge.models.truncation import truncated_context
from heartbeat.judging.answer import Answer

MAX_ADAPTATIONS = 8

_NO_TOOLS = "No tools are available now. Use only what is given here, and say so where that is not enough."


@dataclass(frozen=True, slots=True)
class ModelQuery:
    messages: list[ModelMessage]
    tools: tuple[ToolSpec, ...] = ()
    answer: Answer | None = None
    thinking: str | None = None
    answer_only: bool = False
    """Nobody is there to run a tool call, so a reply without the answer is of no use."""


class UsageMeter(Protocol):
    def check(self) -> None:
        """Raises if no further request may be sent."""

    def count(self, input_tokens: int, output_tokens: int) -> None: ...


class ModelCall:
    """After `run`, `quirks` holds what worked and `warnings` what the user should know of it."""

    def __init__(
        self, settings: Model, server: ModelServer, quirks: ServerQuirks, query: ModelQuery, meter: UsageMeter
    ) -> None:
        self.quirks = quirks
        self.warnings: list[str] = []
        self._settings = settings
        self._server = server
        self._query = query
        self._meter = meter

    async def run(self) -> Reply:
        if self._query.answer is None:
            return await self._ask(None)
        failures: list[ModelError] = []
        has_tools = bool(self._query.tools)
        skips_tools = (
            self._query.answer.constrained and not has_tools and self.quirks.mode in output_modes.MODES_WITH_TOOLS
        )
        first = "schema" if skips_tools else self.quirks.mode
        for mode in output_modes.modes_to_try(first, has_tools=has_tools, takes_tools=self._takes_tools):
            if mode in output_modes.MODES_WITH_TOOLS and not self._takes_tools:
                continue
            try:
                reply = await self._ask(mode)
            except ModelError as error:
                if not self._may_try_next_mode(error, mode):
                    raise
                failures.append(error)
            else:
                # A mode that was not tried has not failed.
                self.quirks = self.quirks if skips_tools else replace(self.quirks, mode=mode)
                return reply
        # What the model said tells more than the server's refusal of one of the modes.
        raise next((error for error in failures if error.fault == "unusable"), failures[0])

    @property
    def _takes_tools(self) -> bool:
        return "tools" not in self.quirks.refuses

    @property
    def _api(self) -> str:
        return "responses" if "chat" in self.quirks.refuses else self._settings.api

    def _may_try_next_mode(self, error: ModelError, mode: OutputMode) -> bool:
        if isinstance(error, OutOfTokens):
            return mode == "schema"
        about_the_request = error.status in (400, 422, 500) or not self._takes_tools
        return error.fault == "unusable" or (error.fault == "rejected" and about_the_request)

    async def _ask(self, mode: OutputMode | None) -> Reply:
        for _ in range(MAX_ADAPTATIONS + len(self._query.tools)):
            request = self._request(mode)
            size = estimate_prompt(request.messages, request.tools)
            try:
                completion = await self._send(request, size)
            except ModelError as error:
                adapted = self.quirks.after(error, request, size)
                self.quirks = adapted or self.quirks
                if not adapted or (mode in output_modes.MODES_WITH_TOOLS and not self._takes_tools):
                    raise
                continue
            if await self._was_read_whole(completion, size):
                return self._read(completion)
        raise ModelError("overflow", "the prompt does not fit its context, even when trimmed")

    async def _was_read_whole(self, completion: Completion, size: int) -> bool:
        """Also learns what Ollama says of the model, which it does only once that is loaded."""
        loaded = await self._server.loaded_model() if completion.from_ollama else None
        told = loaded.context if loaded else None
        parameters = loaded.parameters if loaded else self.quirks.parameters
        self.quirks = replace(self.quirks, parameters=parameters, is_ollama=completion.from_ollama)
        if told:
            self.quirks = self.quirks.limited_to(max_prompt_tokens(told))
        if context := truncated_context(completion, size, told):
            self.quirks = self.quirks.limited_to(min(max_prompt_tokens(context), size * 3 // 4))
            return False
        return not told or size <= max_prompt_tokens(told)

    async def _send(self, request: CompletionRequest, size: int) -> Completion:
        self._meter.check()
        completion = await self._server.send(request, self._api)
        written = completion.text + "".join(str(call.arguments) for call in completion.calls)
        self._meter.count(completion.input_tokens or size, completion.output_tokens or estimate_tokens(written))
        return completion

    def _read(self, completion: Completion) -> Reply:
        query = self._query
        names = [tool.name for tool in query.tools] + ([query.answer.name] if query.answer else [])
        reply = read_reply(completion, self._settings.model, names, query.answer)
        if query.answer_only and reply.answer is None:
            raise UnusableReply(f"unusable reply: it calls '{reply.calls[0].name}', which was not offered")
        if completion.cut_off and reply.answer is None:
            self.warnings.append("The reply was cut off at the model's output limit.")
        return reply

    def _request(self, mode: OutputMode | None) -> CompletionRequest:
        self.warnings = []
        messages, tools = self._prompt(mode)
        messages, trimmed = fit(messages, tools, self._prompt_limit())
        if trimmed:
            self.warnings.append(trimmed)
        answer = self._query.answer
        return CompletionRequest(
            self._settings.model,
            messages,
            tools,
            must_call=mode == "required",
            format=output_modes.as_tool(answer) if answer and mode == "schema" else None,
            thinking=self._thinking(),
            options=self._options(),
            needs_reasoning=MISSING_REASONING in self.quirks.refuses,
            needs_signatures=UNSIGNED_CALLS in self.quirks.refuses,
        )

    def _prompt(self, mode: OutputMode | None) -> tuple[list[ModelMessage], tuple[ToolSpec, ...]]:
        messages, tools, answer = self._query.messages, self._accepted_tools(), self._query.answer
        offers_tools = self._takes_tools and mode in (None, *output_modes.MODES_WITH_TOOLS)
        if not offers_tools:
            messages = output_modes.without_tool_roles(messages)
        if tools and not offers_tools:
            messages, tools = output_modes.with_instruction(messages, _NO_TOOLS), ()
            cause = "the model gave no usable answer with them" if self._takes_tools else "the server refuses them"
            self.warnings.append(f"The model was asked without tools, because {cause}.")
        if answer and mode:
            messages = output_modes.with_instruction(messages, output_modes.instruction_for(answer, mode))
            tools += (output_modes.as_tool(answer),) if offers_tools else ()
        return messages, tools

    def _accepted_tools(self) -> tuple[ToolSpec, ...]:
        refused = [tool for tool in self._query.tools if schema_of(tool) in self.quirks.refuses]
        for tool in refused:
            self.warnings.append(f"The tool `{tool.name}` was left out, because the server refuses its schema.")
        return tuple(tool for tool in self._query.tools if tool not in refused)

    def _prompt_limit(self) -> int | None:
        context = self._settings.context
        configured = context and max_prompt_tokens(context, output_limit(self._settings.options))
        return min((limit for limit in (configured, self.quirks.prompt_limit) if limit is not None), default=None)

    def _thinking(self) -> str | None:
        effort = "none" if self._query.thinking == "off" else self._query.thinking
        if f"thinking {effort}" not in self.quirks.refuses:
            return effort
        self.warnings.append(f"`thinking: {self._query.thinking}` was left out, because the server refuses it.")
        return None

    def _options(self) -> dict[str, object]:
        for key in self._settings.options.keys() & set(self.quirks.refuses) - {"max_tokens"}:
            self.warnings.append(f"The option `{key}` was left out, because the server refuses it.")
        answer = self._query.answer
        defaults = {"temperature": answer.temperature} if answer and answer.temperature is not None else {}
        return self.quirks.options(defaults | self._settings.options, self._api)
