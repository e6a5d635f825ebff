"""What a sender is given, and how it says that it failed."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from urllib.parse import quote

from bridge.config.channels import RECIPIENT, Channel
from bridge.store.notifications import Notification

Fault = Literal["retryable", "not_found", "refused", "permanent"]
"""`not_found` is what a proxy says while the server behind it restarts, but also what a wrong address gets."""


class NotSent(Exception):
    def __init__(self, reason: str, fault: Fault = "retryable", retry_after: str = "") -> None:
        super().__init__(reason)
        self.fault = fault
        self.retry_after = retry_after
        """The header, as it came."""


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
        raise NotSent(f"it has no recipient; deliver to {name}:RECIPIENT, or give the channel a 'to'", "permanent")

    def addressed(self, url: str) -> str:
        if RECIPIENT not in url:
            return url
        if re.fullmatch(r"\.+", to := self.recipient()):
            raise NotSent("a recipient cannot be only dots", "permanent")
        return url.replace(RECIPIENT, quote(to, safe=""))
