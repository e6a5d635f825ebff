"""What a sender is given, and how it says that it failed."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal
from urllib.parse import quote

from bridge.config.channels import RECIPIENT, Channel

Fault = Literal["passing", "refused", "hopeless"]
"""Tried again until `give_up_after`; a few times; or never."""


class NotSent(Exception):
    def __init__(self, reason: str, fault: Fault = "passing", retry_after: str = "") -> None:
        super().__init__(reason)
        self.fault = fault
        self.retry_after = retry_after
        """The header, as it came."""


def fault_of(http_status: int) -> Fault:
    return "refused" if 300 <= http_status < 500 and http_status not in (408, 409, 425, 429) else "passing"


@dataclass(frozen=True, slots=True)
class Parcel:
    channel: Channel
    payload: dict[str, Any]
    data_dir: Path
    sent: int = 0
    """The characters of the message that arrived in earlier parts."""

    @property
    def message(self) -> str:
        return str(self.payload["message"])

    @property
    def title(self) -> str:
        return " ".join(self.payload["title"].split())

    def recipient(self) -> str:
        # A default recipient that is a secret is not in the payload.
        if to := self.payload["to"] or self.channel.to:
            return str(to)
        name = self.payload["channel"]
        raise NotSent(f"it has no recipient; deliver to {name}:RECIPIENT, or give the channel a 'to'", "hopeless")

    def addressed(self, url: str) -> str:
        if RECIPIENT not in url:
            return url
        if re.fullmatch(r"\.+", to := self.recipient()):
            raise NotSent("a recipient cannot be only dots", "hopeless")
        return url.replace(RECIPIENT, quote(to, safe=""))
