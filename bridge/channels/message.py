"""What a transport is given, and how it says that it failed."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from urllib.parse import quote

from bridge.config.channels import RECIPIENT, Channel, url_pieces
from bridge.store.notifications import Notification
from bridge.util.redaction import Redactor
from bridge.util.text import one_line
from cron.language import _

MAX_REASON_CHARS = 400

Fault = Literal["retryable", "not_found", "refused", "permanent", "skipped"]
"""`not_found` is what a proxy says while the server behind it restarts, but also what a wrong address gets.

`skipped` is no fault of the channel: it is not meant to pass this notification on.
"""


class NotSent(Exception):
    def __init__(self, reason: str, fault: Fault = "retryable", retry_after: str = "") -> None:
        super().__init__(reason)
        self.fault = fault
        self.retry_after = retry_after
        """The header, as it came."""

    @classmethod
    def of(cls, error: Exception) -> "NotSent":
        """Makes one of any error, without its traceback."""
        if isinstance(error, NotSent):
            return cls(str(error), error.fault, error.retry_after)
        return cls(f"{type(error).__name__}: {error}")


def safe_reason(reason: str, channel: Channel, redact: Redactor) -> str:
    """Takes out the channel's address, which libraries and servers quote whole or in pieces."""
    reason = Redactor(url_pieces(channel.address or ""))(redact(reason))
    return one_line(reason, MAX_REASON_CHARS)  # last, so that no half secret stays


def fault_of(http_status: int) -> Fault:
    if http_status == 404:
        return "not_found"
    return "refused" if 300 <= http_status < 500 and http_status not in (408, 409, 425, 429) else "retryable"


@dataclass(frozen=True, slots=True)
class ChannelMessage:
    channel: Channel
    notification: Notification
    data_dir: Path
    sent: int = 0
    """The characters of the message that arrived in earlier parts."""
    failures: int = 0

    @property
    def text(self) -> str:
        return self.notification.message

    @property
    def title(self) -> str:
        return " ".join(self.notification.title.split())

    def recipient(self) -> str:
        # A default recipient that is a secret is not in the payload.
        if to := self.notification.to or self.channel.to:
            return to
        name = self.notification.channel
        raise NotSent(
            _("it has no recipient; deliver to {name}:RECIPIENT, or give the channel a 'to'", name=name), "permanent"
        )

    def addressed(self, url: str) -> str:
        if RECIPIENT not in url:
            return url
        if re.fullmatch(r"\.+", to := self.recipient()):
            raise NotSent("a recipient cannot be only dots", "permanent")
        return url.replace(RECIPIENT, quote(to, safe=""))
