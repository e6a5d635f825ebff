"""The channels that are one HTTP request: a webhook, and BlueBubbles."""

import hmac
import ssl
from functools import cache
from http.client import responses
from typing import Any

from bridge import __version__
from bridge.channels.blocking import BlockingTransport
from bridge.channels.text import next_part
from bridge.channels.transport import ChannelMessage, NotSent, fault_of
from bridge.config.channels import Channel
from bridge.util.encoding import to_json
from cron.language import _

MAX_IMESSAGE_BYTES = 4000


class WebhookTransport(BlockingTransport):
    async def send(self, message: ChannelMessage) -> None:
        await self.in_thread(post_webhook, message)


class BlueBubblesTransport(BlockingTransport):
    async def send(self, message: ChannelMessage) -> int | None:
        to = message.recipient()
        part = next_part(message.text, message.sent, limit=MAX_IMESSAGE_BYTES, max_parts=self.channel.max_parts)
        body = {
            "chatGuid": to if ";" in to else f"iMessage;-;{to}",
            "tempGuid": f"{message.notification.id}-{message.sent}",
            "message": part.text,
        }
        await self._ask(message, "POST", "message/text", json=body)
        return part.end

    async def verify(self, message: ChannelMessage) -> str:
        await self._ask(message, "GET", "ping")
        return "BlueBubbles answers, and takes the password"

    async def _ask(self, message: ChannelMessage, method: str, path: str, **options: Any) -> None:
        url = f"{(self.channel.bluebubbles or '').rstrip('/')}/api/v1/{path}"
        options["params"] = {"password": str(self.channel.password)}
        await self.in_thread(lambda each: _request(each.channel, method, url, **options), message)


def post_webhook(message: ChannelMessage) -> None:
    channel, body = message.channel, to_json(message.notification.payload).encode()
    headers = {"Content-Type": "application/json", "Idempotency-Key": message.notification.id}
    if channel.secret:
        headers["X-Hub-Signature-256"] = "sha256=" + hmac.new(channel.secret.encode(), body, "sha256").hexdigest()
    if channel.token:
        headers["Authorization"] = f"Bearer {channel.token}"
    _request(channel, "POST", message.addressed(channel.webhook or ""), content=body, headers=headers)


@cache
def _tls_context() -> ssl.SSLContext:
    """Reads the certificates once. That takes about 50 ms, which is far longer than the rest of a request."""
    import httpx2

    return httpx2.create_ssl_context()


def _request(channel: Channel, method: str, url: str, **options: Any) -> None:
    """Makes a request, and never reads the answer's body, which could be endless or repeat a secret."""
    import httpx2  # slow, and so left to the call's thread

    agent = {"User-Agent": f"heartbeat2mqtt/{__version__}"}
    try:
        with (
            httpx2.Client(headers=agent, timeout=channel.timeout.total_seconds(), verify=_tls_context()) as client,
            client.stream(method, url, **options) as response,
        ):
            status, wait = response.status_code, response.headers.get("Retry-After", "")
    except httpx2.TimeoutException:
        raise NotSent(_("the server did not answer in time")) from None
    except httpx2.HTTPError as error:
        raise NotSent(_("the connection failed: {error}", error=error)) from None
    if not 200 <= status < 300:
        reason = f"the server answered {status} {responses.get(status, '')}".strip()
        if 300 <= status < 400:
            reason += ", and redirects are not followed"
        raise NotSent(reason, fault_of(status), wait)
