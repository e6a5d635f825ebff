"""What arrives on `chat/<channel>`."""

import re
from dataclasses import dataclass

from bridge.config.targets import CHANNEL
from bridge.util.encoding import from_json

MAX_TEXT_CHARS = 20_000
MAX_CHAT_ID_CHARS = 200


@dataclass(frozen=True, slots=True)
class ChatMessage:
    channel: str
    chat: str | None
    text: object

    @property
    def origin(self) -> str:
        """Where replies go. It also names the session."""
        return f"{self.channel}:{self.chat}" if self.chat else self.channel


def read_message(channel: str, payload: bytes) -> ChatMessage:
    """Raises ValueError if it cannot be told who sent it."""
    if CHANNEL.convert(channel).lower() == "local":
        raise ValueError("'local' is a file, not a chat")
    try:
        text = payload.decode("utf-8-sig")
    except UnicodeError:
        raise ValueError("the payload is not UTF-8 text") from None
    if not re.match(r"\s*\{\s*[\"'}]", text):
        return ChatMessage(channel, None, text)
    try:
        body = from_json(text)
    except ValueError as error:
        raise ValueError(f"the payload starts like JSON, but is not valid: {error}") from None
    return ChatMessage(channel, _chat_id(body.get("chat")), body.get("text"))


def checked_text(text: object) -> str:
    if isinstance(text, bool) or not isinstance(text, str | int | float) or not (words := str(text).strip()):
        raise ValueError("the message has no text")
    if len(words) > MAX_TEXT_CHARS:
        raise ValueError(f"the message is longer than {MAX_TEXT_CHARS:,} characters")
    return words


def _chat_id(chat: object) -> str | None:
    if chat is None:
        return None
    name = str(int(chat) if isinstance(chat, float) and chat.is_integer() else chat).strip()
    if type(chat) not in (str, int, float) or len(name) > MAX_CHAT_ID_CHARS or not name.isprintable():
        raise ValueError(f"'chat' must be a number, or one line of at most {MAX_CHAT_ID_CHARS} characters")
    return name or None
