"""How a model call fails, and what each failure asks of the user."""

import re
from contextlib import suppress
from datetime import timedelta
from typing import Any, Literal

from bridge.util.encoding import from_json
from bridge.util.network import MAX_RETRY_AFTER
from bridge.util.text import one_line
from cron.language import _
from cron.run import RunError, RunSkipped

MAX_REASON_CHARS = 400

Fault = Literal["down", "busy", "login", "billing", "rejected", "overflow", "unusable"]

_BILLING = re.compile(r"insufficient[_ ](?:quota|balance|credit|funds)|credit balance|billing_(?:hard|not)", re.I)
_LOGIN = re.compile(r"(?:invalid|incorrect)[_ ]api[_ ]key|api key (?:not valid|expired)", re.I)
_OVERFLOW = re.compile(
    r"context[_ ](?:size|length|window)|prompt is too long|input token count|maximum model length", re.I
)
_GARBLED_CALL = re.compile(r"failed to parse (?:input|tool call)|error parsing tool call|tool_use_failed", re.I)
_NEEDS_A_FLAG = re.compile(r"requires --")
# OpenRouter's 404 for a model that exists, though no provider serves it with this parameter.
_NO_PROVIDER = re.compile(r"no endpoints found that (?:support|can handle)", re.I)
_RETRY_DELAY = re.compile(r"([0-9]{1,9}(?:\.[0-9]{1,9})?)s")


class ModelError(RunError):
    def __init__(
        self, fault: Fault, reason: str, *, status: int | None = None, retry_after: timedelta | None = None
    ) -> None:
        super().__init__(reason, retryable=fault in ("down", "busy"), retry_after=retry_after)
        self.fault = fault
        self.status = status


class UnusableReply(ModelError):
    def __init__(self, reason: str) -> None:
        super().__init__("unusable", reason)


class Unavailable(RunError):
    """No model of the chain replied, and it is not for what one of them said."""


class BudgetSpent(RunSkipped):
    """The day's budget is used up. The user has been told."""


def server_error(status: int, body: object, retry_after: timedelta | None = None) -> ModelError:
    """Reads an error answer. Servers disagree about statuses, so their words count as well."""
    error = _innermost(body)
    code = error.get("code")
    if status == 200:
        status = code if isinstance(code, int) and code >= 400 else 200
    words = one_line(str(error.get("message") or error or "no reason given"), MAX_REASON_CHARS)
    if cause := _provider_error(error):
        words += f": {one_line(str(cause.get('message') or cause), MAX_REASON_CHARS)}"
    fault = _fault(status, f"{words} {error.get('type')} {code} {cause.get('type')} {cause.get('code')}")
    reason = _("the server answered {status}: {words}", status=status, words=words)
    if fault == "login":
        reason += _(" (check its api_key)")
    elif status == 404 and _NO_PROVIDER.search(words):
        status = 400
    elif status == 404:
        reason += " (check its model, and its base_url, which usually ends in /v1)"
    return ModelError(fault, reason, status=status, retry_after=retry_after or _retry_delay(cause or error))


def _provider_error(error: dict[str, Any]) -> dict[str, Any]:
    """OpenRouter says only that its provider failed, and passes that one's answer on in `metadata.raw`."""
    metadata = error.get("metadata")
    raw = metadata.get("raw") if isinstance(metadata, dict) else None
    if isinstance(raw, str):
        with suppress(ValueError):
            raw = from_json(raw, lenient=True)
    return _innermost(raw)


def _retry_delay(error: dict[str, Any]) -> timedelta | None:
    """Gemini sends no `Retry-After`, but a detail such as `"retryDelay": "17s"`."""
    details = error.get("details")
    for detail in details if isinstance(details, list) else ():
        if isinstance(detail, dict) and (delay := _RETRY_DELAY.fullmatch(str(detail.get("retryDelay")))):
            return min(timedelta(seconds=float(delay[1])), MAX_RETRY_AFTER)
    return None


def _innermost(body: object) -> dict[str, Any]:
    if isinstance(body, list) and body:
        return _innermost(body[0])
    if not isinstance(body, dict):
        return {"message": re.sub(r"<[^<>]*>", " ", str(body)[:5000])} if body else {}
    inner = body.get("error") or body.get("detail")
    return _innermost(inner) if inner else body


def _fault(status: int, words: str) -> Fault:
    if status == 402 or _BILLING.search(words):
        return "billing"
    if status in (401, 403) or _LOGIN.search(words):
        return "login"
    if status == 429:
        return "busy"
    if status == 413 or _OVERFLOW.search(words):
        return "overflow"
    if _GARBLED_CALL.search(words):
        return "unusable"
    retryable = status in (200, 408, 409) or status >= 500
    return "down" if retryable and not _NEEDS_A_FLAG.search(words) else "rejected"
