"""Sending through Apprise. Importing this module is slow, and its calls block."""

import html
import logging
import re
import smtplib
import sys
import time
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

import requests
from apprise import Apprise, AppriseAsset, NotifyFormat, NotifyType, OverflowMode, PersistentStoreMode
from apprise.conversion import convert_between

from bridge.channels.text import next_part, without_markdown, without_mentions, without_tags
from bridge.channels.transport import ChannelMessage, NotSent, fault_of
from bridge.config.channels import RECIPIENT
from cron.language import _

MAX_TITLE_CHARS = 100
# Apprise decodes a URL, in places twice, and only then splits it into recipients.
_SEPARATOR = re.compile(r"[\s\x00-\x1f\x7f,;/\\\[\]?&%]")
_DROPPED = re.compile(r"(?i)dropp|ignor|invalid")
_ERROR_CODE = re.compile(r'"error": ?"(\w{1,80})"')
# Mail servers lock an account, or ban an address, after a few wrong logins in a row.
_SECONDS_BETWEEN_LOGINS = "300"
# Slack answers 200 to all, with a code in the body. Only these are about Slack and not about the request.
_SLACK_RETRYABLE = (
    "fatal_error",
    "internal_error",
    "rate_limited",
    "ratelimited",
    "request_timeout",
    "service_unavailable",
)
_TYPES = {
    "alert": NotifyType.WARNING,
    "failure": NotifyType.FAILURE,
    "resolved": NotifyType.SUCCESS,
    "recovery": NotifyType.SUCCESS,
}


@dataclass(frozen=True, slots=True)
class _Quirks:
    escape: Callable[[str], str] = str
    titled: bool = True
    """False where Apprise would put the title into the text, which is what `wrap` is for."""
    limit: int | None = None
    """Where the service takes less than Apprise says."""
    priorities: Mapping[str, str | int] = field(default_factory=dict)
    """The service's own for ours. One in the URL wins."""


_QUIRKS = {
    "NotifyDingTalk": _Quirks(titled=False),
    "NotifyDiscord": _Quirks(without_markdown, titled=False),
    "NotifyFeishu": _Quirks(without_tags, titled=False),
    "NotifyGotify": _Quirks(priorities={"low": 3, "urgent": 8}),
    "NotifyLark": _Quirks(without_tags, titled=False),
    "NotifyMatrix": _Quirks(without_mentions, titled=False, limit=16_000),
    "NotifyMattermost": _Quirks(without_markdown),
    # Its 8,000 bytes are counted in escaped JSON, which is up to three times as long.
    "NotifyNtfy": _Quirks(limit=2200, priorities={"low": "low", "urgent": "max"}),
    "NotifyPushover": _Quirks(priorities={"low": -1, "urgent": 1}),
    "NotifyRocketChat": _Quirks(without_mentions),
    "NotifyWeChat": _Quirks(without_tags),
    "NotifyWeComBot": _Quirks(without_tags),
}


@dataclass(slots=True)
class _Attempt:
    """What was seen of one call of Apprise, which itself says only whether it worked."""

    warnings: list[str] = field(default_factory=list)
    exception: BaseException | None = None
    response: requests.Response | None = None
    """To its last request."""


_attempt: ContextVar[_Attempt] = ContextVar("attempt")


class _LogHandler(logging.Handler):
    """Gives Apprise's log to the sending thread alone. It has the reasons of a failure, but may quote tokens."""

    def emit(self, record: logging.LogRecord) -> None:
        attempt = _attempt.get(_Attempt())
        attempt.warnings.append(record.getMessage())
        attempt.exception = sys.exception()


def _send_and_note(session: requests.Session, request: requests.PreparedRequest, **options: Any) -> requests.Response:
    """Keeps the response for its status and `Retry-After`, since Apprise takes neither a session nor a hook."""
    attempt = _attempt.get(_Attempt())
    attempt.response = None
    attempt.response = _send_request(session, request, **options)
    return attempt.response


_library_log = logging.getLogger("apprise")
_library_log.handlers = [_LogHandler()]
_library_log.propagate = False
_library_log.setLevel(logging.WARNING)
_send_request = requests.Session.send
requests.Session.send = _send_and_note  # type: ignore[method-assign, assignment]


def _start_attempt() -> _Attempt:
    _attempt.set(_Attempt())
    return _attempt.get()


def open_service(message: ChannelMessage, *, remember: bool = False) -> Any:
    """Makes Apprise's plug-in for the message's recipient. Nothing is sent."""
    url = message.channel.url or ""
    if RECIPIENT in url and (found := _SEPARATOR.search(message.recipient())):
        raise NotSent(f"a recipient cannot hold {found[0]!r}; for several, give 'deliver' a list", "permanent")
    warnings = _start_attempt().warnings
    service = Apprise.instantiate(message.addressed(url), asset=_asset(message, remember=remember))
    # Without the recipient that it dropped, a plug-in may fall back on another.
    if service is None or any(map(_DROPPED.search, warnings)):
        # Apprise masks the URL that it quotes, but leaves the ends of each token.
        reason = re.sub(r"://\S+", "://...", warnings[0]) if warnings else "it gives no reason"
        raise NotSent(f"Apprise cannot use the URL or the recipient: {reason}", "permanent")
    return service


def send(message: ChannelMessage) -> int | None:
    service = open_service(message, remember=True)
    quirks = _QUIRKS.get(type(service).__name__, _Quirks())
    title = message.title[: min(MAX_TITLE_CHARS, service.title_maxlen)] if quirks.titled else ""
    limit = min(quirks.limit or service.body_maxlen, service.body_maxlen)
    if service.overflow_amalgamate_title:
        limit = max(limit // 2, limit - len(title.encode()) - 2)
    text = " ".join(message.text.split()) if service.body_max_line_count else message.text
    form = service.resolve_format(NotifyFormat.TEXT)
    escape = _as_markdown if form == NotifyFormat.MARKDOWN else quirks.escape
    part = next_part(text, message.sent, limit=limit, max_parts=message.channel.max_parts, escape=escape)
    _adjust(service, message, quirks)
    if message.sent:
        time.sleep(min(service.request_rate_per_sec, message.channel.timeout.total_seconds() / 4))
    attempt = _start_attempt()
    if not _notify(service, part.text, title, _TYPES.get(message.notification.kind, NotifyType.INFO), form):
        raise _failure(service, attempt)
    return part.end


def _failure(service: Any, attempt: _Attempt) -> NotSent:
    if isinstance(attempt.exception, smtplib.SMTPAuthenticationError):
        return _login_failure(attempt.exception.smtp_code)
    reason = " ".join(dict.fromkeys(attempt.warnings)) or _("{name} did not take it", name=service.service_name)
    if (response := attempt.response) is None:
        return NotSent(reason)
    if code := _ERROR_CODE.search(response.text):
        if response.ok and type(service).__name__ == "NotifySlack":
            advice = "; invite the bot to that channel" if code[1] == "not_in_channel" else ""
            retryable = code[1] in _SLACK_RETRYABLE
            return NotSent(f"Slack answered {code[1]}{advice}", "retryable" if retryable else "permanent")
        reason += f" ({code[1]})"
    return NotSent(reason, fault_of(response.status_code), response.headers.get("Retry-After", ""))


def _login_failure(code: int) -> NotSent:
    if code < 500:
        return NotSent(_("the mail server cannot check the login now ({code})", code=code))
    return NotSent(_("the mail server refused the login ({code})", code=code), "refused", _SECONDS_BETWEEN_LOGINS)


def _notify(service: Any, text: str, title: str, kind: NotifyType, form: NotifyFormat) -> bool:
    """Sends one part. HTML is escaped only now, since its escapes, unlike Markdown's, count against no limit."""
    options = {"title": title, "notify_type": kind, "body_format": form, "body_passthrough": False}
    if form != NotifyFormat.HTML:
        return bool(service.notify(body=text, **options))
    if type(service).__name__ == "NotifyTelegram":  # its `notify` would drop blank lines and indentation
        return bool(service.send(body=html.escape(text, quote=False), **options))
    return bool(service.notify(body=_from_text(form, text), **options))


def _as_markdown(text: str) -> str:
    return _from_text(NotifyFormat.MARKDOWN, without_mentions(text))


def _from_text(form: NotifyFormat, text: str) -> str:
    return str(convert_between(NotifyFormat.TEXT, form, text))  # type: ignore[no-untyped-call]


def _adjust(service: Any, message: ChannelMessage, quirks: _Quirks) -> None:
    url = message.channel.url or ""
    service.overflow_mode = OverflowMode.UPSTREAM
    if "rto=" not in url:  # Apprise waits 4 s, and a slower server would get the message again at each try
        service.socket_read_timeout = message.channel.timeout.total_seconds()
    if message.notification.loudness in quirks.priorities and "priority=" not in url:
        service.priority = quirks.priorities[message.notification.loudness]


def _asset(message: ChannelMessage, *, remember: bool) -> AppriseAsset:
    """Makes Apprise's settings. Its folder keeps logins, so that Matrix does not see a new device each time."""
    folder = message.data_dir / "apprise"
    if remember:
        folder.mkdir(0o700, parents=True, exist_ok=True)
    return AppriseAsset(
        app_id="heartbeat2mqtt",
        app_desc="heartbeat2mqtt",
        image_url_mask="",
        image_url_logo="",
        storage_path=str(folder) if remember else None,
        storage_mode=PersistentStoreMode.FLUSH,
    )
