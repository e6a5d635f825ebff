"""Fetches the picture of a camera or an image entity from Home Assistant."""

import asyncio
import logging
from dataclasses import dataclass
from datetime import timedelta

from bridge.config.homeassistant import HomeAssistantSettings
from bridge.homeassistant.connection import server_url
from bridge.util import lazy

log = logging.getLogger(__name__)

TIMEOUT_SECONDS = 15
MAX_BYTES = 5 * 1024 * 1024
# The picture is fetched when it is asked for. Without an end, an old notification would open the camera for good.
PICTURES_LAST = timedelta(minutes=10)


@dataclass(frozen=True, slots=True)
class Picture:
    content_type: str
    data: bytes


def picture_path(entity: str) -> str:
    return f"/api/{entity.partition('.')[0]}_proxy/{entity}"


async def fetch_picture(settings: HomeAssistantSettings, entity: str) -> Picture | None:
    """Returns None if there is none in time, since the text goes without it."""
    if not (settings.url and settings.token):
        return None
    httpx2 = await lazy.load("httpx2")
    headers, data = {"Authorization": f"Bearer {settings.token.strip()}"}, bytearray()
    try:
        client = await asyncio.to_thread(httpx2.AsyncClient, timeout=None, headers=headers)  # it reads the CAs
        url = server_url(settings.url) + picture_path(entity)
        async with asyncio.timeout(TIMEOUT_SECONDS), client, client.stream("GET", url) as response:
            response.raise_for_status()
            async for chunk in response.aiter_bytes():
                data += chunk
                if len(data) > MAX_BYTES:
                    log.warning("The picture of %s is left out, because it is larger than 5 MiB", entity)
                    return None
    except (TimeoutError, httpx2.HTTPError) as error:
        log.warning(
            "The picture of %s is left out, because Home Assistant gave none (%s)", entity, type(error).__name__
        )
        return None
    return Picture(response.headers.get("Content-Type", "image/jpeg"), bytes(data))
