"""The companion app as a channel."""

from urllib.parse import urlencode, urlsplit


def phones_url(homeassistant_url: str, token: str) -> str:
    """Apprise's URL for the action notify.notify, which reaches every phone that has the app."""
    url = urlsplit(homeassistant_url)
    is_secure = url.scheme in ("https", "wss")
    server = url.netloc if url.port else f"{url.netloc}:{443 if is_secure else 80}"
    path = url.path.rstrip("/").removesuffix("/api/websocket")
    # In the path, Apprise knows a token only by the form of a long-lived one, which the Supervisor's does not have.
    query = urlencode({"accesstoken": token} | ({"prefix": path} if path else {}))
    return f"hassio{'s' if is_secure else ''}://{server}/notify.notify?{query}"
