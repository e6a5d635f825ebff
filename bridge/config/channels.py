"""The `channels` section, and the targets that name one: `channel`, `channel:to`, `origin`, `last`, `local`, `none`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import timedelta
from urllib.parse import unquote, urlencode, urlsplit

import voluptuous as vol

from bridge.config import rules
from bridge.config.sections import keys, list_of, option, rules_of

MAX_TARGETS = 20

_CHANNEL = r"[A-Za-z0-9_-]{1,64}"
_NOT_CHANNELS = ("origin", "last", "none")


def _target(words: str) -> str:
    channel, colon, to = (part.strip() for part in words.partition(":"))
    if not re.fullmatch(_CHANNEL, channel) or (colon and not 0 < len(to) <= 500):
        raise ValueError(f"'{words[:80]}' is not a target; write channel, channel:recipient, or a [list, of, them]")
    if channel.lower() in (*_NOT_CHANNELS, "local"):
        if colon:
            raise ValueError(f"'{channel}' takes no recipient")
        return channel.lower()
    return f"{channel}{colon}{to}"


def _channel_name(name: str) -> str:
    if name.lower() in _NOT_CHANNELS:
        raise ValueError(f"'{name}' has a meaning of its own in 'deliver'; give the channel another name")
    return name


CHANNEL = rules.matching(_CHANNEL, "1 to 64 letters, digits, '_' and '-'").then(_channel_name)
TARGET = rules.text.then(_target)
DELIVER = list_of(TARGET, max_items=MAX_TARGETS)
PRIORITY = rules.one_of("low", "normal", "urgent")


RECIPIENT = "{to}"
ALL_PHONES = ("all",)

_WAYS = ("phones", "speak", "telegram", "url", "webhook", "bluebubbles", "require_receipt")
_BELONGS_TO = {
    "tts": "speak",
    "api": "telegram",
    "owner": "telegram",
    "secret": "webhook",
    "token": "webhook",
    "password": "bluebubbles",
}
# Apprise's URLs are too odd for urlsplit: a Telegram token stands where the port would.
_URL = re.compile(r"(?P<scheme>[A-Za-z0-9]{2,32})://(?P<authority>[^/?]*)(?P<rest>.*)")
_NAMED_SECRET = re.compile(r"(?i)[?&][^=&]*(?:token|key|pass|password|secret|sig|signature)=([^&]+)")
_HOST_NAME = re.compile(r"(?:localhost|[a-z0-9-]+(?:\.[a-z0-9-]+)+)(?::\d+)?")
_TOKEN = re.compile(r"(?=.*\d|.*[a-z].*[A-Z])[\w.~+-]{16,}", re.ASCII)


def _address(url: str) -> str:
    """Checks a channel's URL. Its errors never repeat the URL."""
    url = url.strip()
    if not (parts := _URL.fullmatch(url)):
        raise ValueError("must be one URL on one line, such as ntfys://ntfy.sh/my-topic")
    if RECIPIENT in parts["authority"]:
        raise ValueError("may hold {to} only in its path or query, so that no recipient chooses the server")
    if re.search(r"[?&][^=&]*\{to\}", url):
        raise ValueError("may hold {to} in its query only as a value, as in ?to={to}")
    if any(found != RECIPIENT for found in re.findall(r"(?i)\{+\s*to\s*\}+", url)):
        raise ValueError("must spell the recipient exactly as {to}")
    return rules.Credential(url)


def _header_value(token: str) -> str:
    if not re.fullmatch(r"[!-~]+", token):
        raise ValueError("must be ASCII without spaces; the word Bearer is added for you")
    return token


def _bot_token(token: str) -> str:
    if not re.fullmatch(r"[0-9]+:[A-Za-z0-9_-]+", token := token.strip()):
        raise ValueError("must be the bot's token as @BotFather gave it: digits, a colon, and then letters and digits")
    return rules.Credential(token)


_APPRISE_URL = rules.credential.then(_address)
_HTTP_URL = rules.url("http", "https").then(_address)
_SPEAKER = rules.matching(
    r"(?:assist_satellite|media_player)\.[a-z0-9_]+", "an entity such as assist_satellite.kitchen or media_player.hall"
)
# Speech takes as long as it lasts, and is of no use much later.
_SPEECH_DEFAULTS = {"timeout": timedelta(minutes=2), "give_up_after": timedelta(minutes=10)}


@dataclass(frozen=True, kw_only=True)
class Channel:
    phones: tuple[str, ...] = option(list_of(rules.text, max_items=50), ())
    speak: str | None = option(_SPEAKER, None)
    tts: str | None = option(rules.matching(r"tts\.[a-z0-9_]+", "an entity such as tts.piper"), None)
    telegram: str | None = option(rules.credential.then(_bot_token), None)
    api: str | None = option(rules.url("http", "https"), None)
    url: str | None = option(_APPRISE_URL, None)
    webhook: str | None = option(_HTTP_URL, None)
    secret: str | None = option(rules.credential, None)
    token: str | None = option(rules.credential.then(_header_value), None)
    bluebubbles: str | None = option(rules.url("http", "https"), None)
    password: str | None = option(rules.credential, None)
    require_receipt: bool = option(rules.boolean, False)
    to: str | None = option(rules.text, None)
    allow_from: tuple[str, ...] | None = option(list_of(rules.text), None)
    owner: str | None = option(rules.text, None)
    timeout: timedelta = option(rules.interval, timedelta(seconds=30))
    give_up_after: timedelta = option(rules.interval, timedelta(hours=24))
    failures_to: tuple[str, ...] = option(DELIVER, ("default",))
    max_parts: int = option(rules.integer(1, 1000), 50)

    tokens: tuple[str, ...] = field(init=False, default=(), repr=False)
    """Those inside its address. As Credentials, they join the config's secrets."""

    def __post_init__(self) -> None:
        ways = [way for way in _WAYS if getattr(self, way)]
        if len(ways) > 1:
            raise vol.Invalid(f"cannot stand beside '{ways[0]}'; make two channels, and deliver to both", [ways[1]])
        for key, way in _BELONGS_TO.items():
            if getattr(self, key) and way not in ways:
                raise vol.Invalid(f"needs '{way}' beside it", [key])
        if self.speak and self.speak.startswith("media_player.") != bool(self.tts):
            raise vol.Invalid(
                "needs 'tts' beside it for a media player, as in tts: tts.piper, and only then", ["speak"]
            )
        if "?" in (self.bluebubbles or ""):
            raise vol.Invalid("must be only the server's address; give 'password' beside it", ["bluebubbles"])
        if self.bluebubbles and not self.password:
            raise vol.Invalid("needs 'password' beside it", ["bluebubbles"])
        if self.timeout > timedelta(minutes=10):
            raise vol.Invalid("must be 10m or shorter", ["timeout"])
        object.__setattr__(self, "tokens", tuple(map(rules.Credential, _tokens(self.address or ""))))

    @property
    def address(self) -> str | None:
        return self.url or self.webhook or self.bluebubbles

    @property
    def is_built_in(self) -> bool:
        """Says whether the bridge itself delivers."""
        return any(getattr(self, way) for way in _WAYS if way != "require_receipt")

    @property
    def uses_homeassistant(self) -> bool:
        return bool(self.phones or self.speak)

    @property
    def needs_recipient(self) -> bool:
        return bool(self.bluebubbles or self.telegram) or RECIPIENT in (self.address or "")

    @property
    def has_recipient(self) -> bool:
        """Says whether it can send a notification that names nobody."""
        return bool(self.to) or not self.needs_recipient


_KEYS = keys(rules_of(Channel))
CHANNEL_SETTINGS = _KEYS.then(lambda given: Channel(**(_SPEECH_DEFAULTS if "speak" in given else {}) | given))


def phones_url(homeassistant_url: str, token: str) -> str:
    """Gives the Apprise URL that `init` and the app once wrote for the phones, and which still means them."""
    url = urlsplit(homeassistant_url)
    is_secure = url.scheme in ("https", "wss")
    server = url.netloc if url.port else f"{url.netloc}:{443 if is_secure else 80}"
    path = url.path.rstrip("/").removesuffix("/api/websocket")
    query = urlencode({"accesstoken": token} | ({"prefix": path} if path else {}))
    return f"hassio{'s' if is_secure else ''}://{server}/notify.notify?{query}"


def with_phones(channel: Channel, homeassistant_url: str) -> Channel:
    """Takes a URL of `notify.notify` in the bridge's own Home Assistant for `phones: all`."""
    means_phones = (channel.url or "").startswith(phones_url(homeassistant_url, "").partition("=")[0])
    return replace(channel, url=None, phones=ALL_PHONES) if means_phones else channel


def url_pieces(url: str) -> Iterator[str]:
    """Yields all of a URL that could be a secret, as typed and decoded: all but the scheme and a host's name."""
    if parts := _URL.fullmatch(url):
        login, _, host = parts["authority"].rpartition("@")
        text = "/".join([login, "" if _HOST_NAME.fullmatch(host) else host, parts["rest"]])
        for spelling in (text, unquote(text)):
            yield from re.findall(r"[^/?&=:,#]+", spelling.replace(RECIPIENT, ""))


def _tokens(url: str) -> set[str]:
    """Finds only what is surely secret, since it is blanked in all text, where `alerts` must stay a word."""
    found = {piece for piece in url_pieces(url) if _TOKEN.fullmatch(piece)} | set(_NAMED_SECRET.findall(url))
    if parts := _URL.fullmatch(url):
        found.add(parts["authority"].rpartition("@")[0].partition(":")[2])
    return {spelling for token in found if token for spelling in (token, unquote(token))}
