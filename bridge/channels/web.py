"""The channels that are one HTTP request: a webhook, and BlueBubbles. Importing this is slow, and its calls block."""

import hmac
import ssl
from functools import cache
from http.client import responses
from typing import Any

import httpx2

from bridge import __version__
from bridge.channels.message import ChannelMessage, NotSent, fault_of
from bridge.channels.splitting import next_part
from bridge.config.channels import Channel
from bridge.util.encoding import to_json
from cron.language import _

MAX_IMESSAGE_BYTES = 4000


def post_webhook(message: ChannelMessage) -> None:
    channel, body = message.channel, to_json(message.notification.payload).encode()
    headers = {"Content-Type": "application/json", "Idempotency-Key": message.notification.id}
    if channel.secret:
        headers["X-Hub-Signature-256"] = "sha256=" + hmac.new(channel.secret.encode(), body, "sha256").hexdigest()
    if channel.token:
        headers["Authorization"] = f"Bearer {channel.token}"
    _request(channel, "POST", message.addressed(channel.webhook or ""), content=body, headers=headers)


def send_imessage(message: ChannelMessage) -> int | None:
    to = message.recipient()
    part = next_part(message.text, message.sent, limit=MAX_IMESSAGE_BYTES, max_parts=message.channel.max_parts)
    body = {
        "chatGuid": to if ";" in to else f"iMessage;-;{to}",
        "tempGuid": f"{message.notification.id}-{message.sent}",
        "message": part.text,
    }
    _ask_bluebubbles(message.channel, "POST", "message/text", json=body)
    return part.end


def ping_bluebubbles(channel: Channel) -> None:
    _ask_bluebubbles(channel, "GET", "ping")


def _ask_bluebubbles(channel: Channel, method: str, path: str, **options: Any) -> None:
    url = f"{(channel.bluebubbles or '').rstrip('/')}/api/v1/{path}"
    _request(channel, method, url, params={"password": str(channel.password)}, **options)


@cache
def _tls_context() -> ssl.SSLContext:
    """Reading the certificates takes about 50 ms, which is far longer than the rest of a request."""
    return httpx2.create_ssl_context()


def _request(channel: Channel, method: str, url: str, **options: Any) -> None:
    """The answer's body is never read: it could be endless, or repeat a secret."""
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
