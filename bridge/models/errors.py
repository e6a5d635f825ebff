"""How a model call fails, and what each failure asks of the user."""

import re
from datetime import timedelta
from typing import Any, Literal

from bridge.util.text import one_line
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
    """What an error answer means. Servers disagree about statuses, so their words count as well."""
    error = _innermost(body)
    code = error.get("code")
    if status == 200:
        status = code if isinstance(code, int) and code >= 400 else 200
    words = one_line(str(error.get("message") or error or "no reason given"), MAX_REASON_CHARS)
    fault = _fault(status, f"{words} {error.get('type')} {code}")
    reason = f"the server answered {status}: {words}"
    if fault == "login":
        reason += " (check its api_key)"
    elif status == 404:
        reason += " (check its model, and its base_url, which usually ends in /v1)"
    return ModelError(fault, reason, status=status, retry_after=retry_after)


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
