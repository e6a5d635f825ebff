"""Calls the methods of Telegram's Bot API."""

import secrets
from datetime import timedelta
from typing import Any

from bridge.channels import light_http
from bridge.channels.pictures import Picture
from bridge.channels.transport import NotSent, fault_of
from bridge.config.channels import Channel
from bridge.util.encoding import to_json
from cron.language import _

TELEGRAM = "https://api.telegram.org"


class BotError(NotSent):
    def __init__(self, response: light_http.Response) -> None:
        details = response.body.get("parameters", {})
        self.status, self.description = response.status, str(response.body.get("description", ""))
        answer = f"{self.status} {self.description}" if self.description else response.status_line
        reason = _("Telegram answered {answer}", answer=answer)
        if new_id := details.get("migrate_to_chat_id"):
            reason += _("; its id is now {new_id}", new_id=new_id)
        elif self.status == 401:
            reason += _("; the bot's token is wrong or was revoked")
        elif self.description.endswith("chat not found"):
            reason += _("; check the id, and write to the bot from that chat first")
        super().__init__(reason, fault_of(self.status), str(details.get("retry_after", response.retry_after)))


def place(recipient: str) -> dict[str, Any]:
    """Turns `chat` or `chat:thread` into the arguments that say where a message goes."""
    chat, _, thread = recipient.partition(":")
    if thread and not thread.isdecimal():
        raise NotSent("a recipient on Telegram is the id of a chat, or chat:thread", "permanent")
    return {"chat_id": chat} | ({"message_thread_id": int(thread)} if thread else {})


class Bot:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel

    async def call(self, method: str, **arguments: Any) -> Any:
        """Returns the method's result, or raises NotSent."""
        wait = timedelta(seconds=arguments.get("timeout", 0))
        return await self._post(method, to_json(arguments).encode(), "application/json", wait)

    async def send_photo(self, picture: Picture, **arguments: Any) -> None:
        boundary = secrets.token_hex(16)
        fields = {
            f'name="{name}"': (value if isinstance(value, str) else to_json(value)).encode()
            for name, value in arguments.items()
        } | {'name="photo"; filename="picture"': picture.data}
        body = b"".join(
            f"--{boundary}\r\nContent-Disposition: form-data; {field}\r\n\r\n".encode() + content + b"\r\n"
            for field, content in fields.items()
        )
        await self._post(
            "sendPhoto", body + f"--{boundary}--\r\n".encode(), f"multipart/form-data; boundary={boundary}"
        )

    async def _post(self, method: str, body: bytes, content_type: str, wait: timedelta = timedelta()) -> Any:
        url = f"{(self._channel.api or TELEGRAM).rstrip('/')}/bot{self._channel.telegram}/{method}"
        headers = {"Content-Type": content_type}
        response = await light_http.request(url, body, headers, timeout=self._channel.timeout + wait)
        if not response.body.get("ok"):
            raise BotError(response)
        return response.body["result"]
