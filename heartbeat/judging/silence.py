"""Reading a reply: reasoning markup, silence tokens, and replies that say nothing usable."""

import json
import re
from dataclasses import dataclass

_THOUGHT = r"(?:[\w.-]{1,30}:)?(?:think|thinking|thought|reasoning|reflection|scratchpad)"
_REASONING_MARK = re.compile(
    rf"(?P<open><{_THOUGHT}(?: [^<>]{{0,80}})?>|\[THINK\]|◁think▷|<\|begin_of_thought\|>"
    r"|<\|channel\|?>(?:analysis|thought))"
    rf"|</{_THOUGHT} ?>|\[/THINK\]|◁/think▷|<\|end_of_thought\|>|<channel\|>|<\|channel\|>final<\|message\|>",
    re.IGNORECASE,
)
_WRAPPER = re.compile(
    r"</?(?:[\w.-]{1,30}:)?final>|<\|(?:im_end|eot_id|end|return|endoftext|(?:begin|end)_of_solution)\|>"
)

_TOKEN = r"(?:HEARTBEAT\\?_OK|NO\\?_REPLY|\\?\[ ?SILENT ?\\?\])"
_TAG = r"</?[a-z]{1,8}>"
_OPENING = rf"(?:[*_`~\"'“„«(\[]|{_TAG})"
_CLOSING = rf"(?:[*_`~\"'”“»)\].,;:!?…。！]|{_TAG})"
_LEADING_TOKEN = re.compile(
    rf"(?:```[a-z]{{0,12}}\n|{_TAG}|[\W_]){{0,40}}?(?P<token>{_TOKEN})"
    # NO_REPLY is also how addresses and names begin, as in no_reply@example.org.
    rf"(?:(?<=\])|(?![_@-]?[a-z0-9])){_CLOSING}{{0,20}}(?:\s*```(?=\s|$))?(?:\s*[-–—:](?=\s))?",
    re.IGNORECASE,
)
_TRAILING_TOKEN = re.compile(
    rf"(?:```[a-z]{{0,12}}\n|(?<![^\s.!?:,;。]){_OPENING}{{1,8}}|(?<![a-z0-9_/@])){_TOKEN}(?:{_TAG}|[\W_]){{0,40}}\Z",
    re.IGNORECASE,
)
_MISSPELT_TOKEN = r"(?:HEART[ -]?BEAT[ \\_-]{0,2}OK|NO[ \\_-]{0,2}REPLY|SILENT|[静靜沉]默)"
_ONLY_MISSPELT = re.compile(rf"(?:{_TAG}|[\W_]){{0,40}}({_MISSPELT_TOKEN})(?:{_TAG}|[\W_]){{0,40}}", re.IGNORECASE)
_MISSPELT_AT_AN_END = re.compile(rf"\A[\W_]{{0,40}}{_MISSPELT_TOKEN}\b|\b{_MISSPELT_TOKEN}[\W_]{{0,40}}\Z")
_TOKEN_ON_ITS_OWN_LINE = re.compile(
    rf"^(?:{_TAG}|[^\w\n]|_){{0,40}}{_TOKEN}(?:{_TAG}|[^\w\n]|_){{0,40}}$\n?", re.IGNORECASE | re.MULTILINE
)
# A model that answers in another language may translate [SILENT] too, as in [STILL] or [ТИХО].
_WORD_IN_BRACKETS = re.compile(r"^[^\w\n]{0,40}[\[【] ?[^\W\d_][^\d\n\[\]【】]{0,24}[\]】][^\w\n]{0,40}$", re.MULTILINE)
_TOKEN_IN_QUOTES = re.compile(rf'"{_TOKEN}"', re.IGNORECASE)
_MAX_TOKENS = 20
_TAIL = 500

_CALL_MARKUP = re.compile(
    r"<(?:tool_calls?|function_calls?|tool_use|tool_code|invoke)[ >]|<function[=>]|\[TOOL_(?:CALLS|REQUEST)\]"
    r"|<[|｜](?:python_tag|tool[_▁]call)|<\|channel\|>commentary|```tool_(?:code|call)",
    re.IGNORECASE,
)
_FENCED = re.compile(r"```[a-z]*\n(.*)\n```", re.DOTALL)
_JSON_CALL_START = re.compile(r'\[?\s*\{\s*"(?:name|tool)"\s*:\s*"[\w.-]+"\s*,\s*"(?:arguments|parameters|args)"\s*:')
_LIST_MARK = re.compile(r"^[^\w\[]*(?:\d+[.)]|\[[xX]\])?")


def strip_reasoning(text: str) -> str:
    """Returns the reply without the model's thinking, also where the thinking lacks its first or last tag."""
    kept: list[str] = []
    position = 0
    opened: re.Match[str] | None = None
    for mark in _REASONING_MARK.finditer(text):
        if mark["open"]:
            opened = opened or mark
            continue
        if opened:
            kept.append(text[position : opened.start()])
        elif position:
            kept.append(text[position : mark.start()])
        # Otherwise the chat template opened the thinking, so all before this tag belongs to it.
        position, opened = mark.end(), None
    cut_off = opened is not None and not text[position : opened.start()].rpartition("\n")[2].strip()
    kept.append(text[position : opened.start() if opened and cut_off else None])
    return _WRAPPER.sub("", "".join(kept)).strip()


@dataclass(frozen=True, slots=True)
class TokenReading:
    text: str
    """The output without the tokens at its start and end."""
    had_token: bool
    silent: bool


def read_tokens(output: str) -> TokenReading:
    text = whole = output.strip()
    if isinstance(fields := _json(whole), dict):
        # Cutting a token from JSON would leave half of it.
        said = [value for value in fields.values() if value not in (None, "")]
        silent = bool(said) and all(_TOKEN_IN_QUOTES.fullmatch(json.dumps(value)) for value in said)
        return TokenReading("" if silent else whole, had_token=silent, silent=silent)
    first = _LEADING_TOKEN.match(text)
    for _ in range(_MAX_TOKENS):
        if leading := _LEADING_TOKEN.match(text):
            text = text[leading.end() :].lstrip()
        elif trailing := _TRAILING_TOKEN.search(text, max(len(text) - _TAIL, 0)):
            text = text[: trailing.start()].rstrip().rstrip("-–—,;").rstrip()
        else:
            break
    if text == whole:
        return TokenReading(text, had_token=False, silent=False)
    if not any(character.isalnum() for character in re.sub(_TAG, "", text)):
        return TokenReading("", had_token=True, silent=True)
    return TokenReading(text, had_token=True, silent=first is not None and first["token"].endswith("]"))


def without_token_lines(text: str) -> str:
    """Removes each line that holds only a token. JSON stays whole."""
    return text if isinstance(_json(text), dict) else _TOKEN_ON_ITS_OWN_LINE.sub("", text)


def is_misspelt_token(reply: str) -> bool:
    """Tells whether it is only a token with a slip. In small letters and with no bracket, "No reply" is a finding."""
    misspelt = _ONLY_MISSPELT.fullmatch(reply)
    return misspelt is not None and (misspelt[1].isupper() or any(bracket in reply for bracket in "[]【】"))


def may_mean_silence(reply: str) -> bool:
    """Tells whether something like a token stands where one could, though `read_tokens` leaves it."""
    if isinstance(_json(reply), dict):
        return bool(_TOKEN_IN_QUOTES.search(reply))
    return bool(_ONLY_MISSPELT.fullmatch(reply) or _MISSPELT_AT_AN_END.search(reply) or _WORD_IN_BRACKETS.search(reply))


def _json(text: str) -> object:
    try:
        return json.loads(_unfenced(text))
    except (ValueError, RecursionError):
        return None


def unusable(reply: str, prompt: str = "") -> str | None:
    """Returns why this reply is no answer, if it is none. With `prompt`, an echo of that text counts too."""
    text = reply.strip()
    if _CALL_MARKUP.match(text) or _CALL_MARKUP.match(_unfenced(text)):
        return "the reply is only tool-call markup"
    if _is_json_call(text):
        return "the reply is a tool call written as JSON"
    if _is_echo(text, prompt):
        return "the reply only repeats the prompt"
    return None


def _unfenced(text: str) -> str:
    fenced = _FENCED.fullmatch(text)
    return fenced[1].strip() if fenced else text


def _is_json_call(text: str) -> bool:
    if _JSON_CALL_START.match(_unfenced(text)):
        return True
    data = _json(text)
    call = data[0] if isinstance(data, list) and data else data
    if not isinstance(call, dict):
        return False
    named = {"name", "tool"} & call.keys() and {"arguments", "parameters", "args"} & call.keys()
    return bool(named or {"tool_calls", "tool_call", "function_call"} & call.keys() or call.get("type") == "function")


def _is_echo(reply: str, prompt: str) -> bool:
    said, asked = _plain_lines(reply), _plain_lines(prompt)
    if not said or not asked:
        return False
    return " ".join(said) == " ".join(asked) or (len(said) > 1 and set(said) <= set(asked))


def _plain_lines(text: str) -> list[str]:
    lines = (" ".join(re.findall(r"\w+", _LIST_MARK.sub("", line))) for line in text.casefold().splitlines())
    return [line for line in lines if line]
