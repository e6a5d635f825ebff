"""A stand-in for Telegram's Bot API on loopback, and the people who write to the bot.

It follows core.telegram.org/bots/api. The words of its errors, and how long an update is kept, are those of
Telegram's own server, github.com/tdlib/telegram-bot-api.
"""

import itertools
import json
import threading
import time
from collections import defaultdict, deque
from contextlib import suppress
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

TOKEN = "123456789:AAE4-secretTokenOfTheBot-0123456789"
BOT = {"id": 123456789, "is_bot": True, "first_name": "Home", "username": "home_bot"}
ANN, BEN, STRANGER, GROUP = 12345, 23456, 66666, -1001234567890
NAMES = {ANN: "Ann", BEN: "Ben", STRANGER: "Sam"}
PRESS_KEPT_SECONDS = 150
MESSAGE_KEPT_SECONDS = 24 * 3600
_ANSWER_WITHIN_SECONDS = 15
_NOT_MODIFIED = (
    "message is not modified: specified new message content and reply markup are exactly the same as a current "
    "content and reply markup of the message"
)


class Refusal(Exception):
    def __init__(self, code, description, **parameters):
        self.body = {"ok": False, "error_code": code, "description": description}
        self.body |= {"parameters": parameters} if parameters else {}


def too_many_requests(seconds):
    return Refusal(429, f"Too Many Requests: retry after {seconds}", retry_after=seconds)


def _bad(description):
    return Refusal(400, f"Bad Request: {description}")


def _length(text):
    return len(text.encode("utf-16-le")) // 2


def _user(number):
    return {"id": number, "is_bot": False, "first_name": NAMES[number]}


def labels(message):
    return [button["text"] for row in message.get("reply_markup", {}).get("inline_keyboard", []) for button in row]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body, kind = self.rfile.read(int(self.headers.get("Content-Length", 0))), self.headers.get("Content-Type", "")
        if kind.startswith("multipart/form-data"):
            form = message_from_bytes(f"Content-Type: {kind}\r\n\r\n".encode() + body, policy=policy.HTTP)
            arguments = {
                part.get_param("name", header="content-disposition"): (
                    part.get_payload(decode=True) if part.get_filename() else part.get_payload(decode=True).decode()
                )
                for part in form.iter_parts()
            }
        else:
            arguments = json.loads(body) if body and kind.startswith("application/json") else {}
        try:
            answer = {"ok": True, "result": self.server.call(*self.path.split("/")[1:3], arguments)}
        except Refusal as refusal:
            answer = refusal.body
        content = json.dumps(answer).encode()
        with suppress(ConnectionError):
            self.send_response(answer.get("error_code", 200))
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

    def log_message(self, *_):
        pass


class Telegram(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.token, self.webhook = TOKEN, ""
        self.calls = []
        """Each method and its arguments."""
        self.script = defaultdict(deque)
        """For a method, the refusals that its next calls get."""
        self.outage = None
        """The refusal that every call gets."""
        self.sent, self.photos = [], []
        """What the bot sent, as the chat shows it now."""
        self.toasts = {}
        """What the bot said to a press, by the id of its update."""
        self.pending, self.confirmed = [], []
        self.next_update, self.longest_poll = 700_000, 50
        self.now = time.time
        self._ids = itertools.count(1)
        self._made = {}
        self._poll, self._waiting = None, 0
        self._changed = threading.Condition()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.end_poll()
        self.shutdown()
        self.server_close()

    def channel(self, **keys):
        """Its entry in config.yaml."""
        return json.dumps({"telegram": TOKEN, "api": self.url, "to": str(ANN)} | keys)

    @property
    def is_polled(self):
        return self._waiting > 0

    def count(self, method):
        return sum(name == method for name, _ in self.calls)

    def texts(self):
        return [message["text"] for message in self.sent]

    def write(self, text, *, user=ANN, chat=None, thread=None, reply_to=None):
        message = self._message(_user(user), chat or user, thread) | ({"text": text} if text else {})
        if reply_to:
            message["reply_to_message"] = dict(reply_to)
        return self._add_update(message=message)

    def press(self, message, label, *, user=ANN):
        """The message may be a copy from before an edit, as on a phone that was offline."""
        [data] = [
            b["callback_data"] for r in message["reply_markup"]["inline_keyboard"] for b in r if b["text"] == label
        ]
        return self.press_data(message, data, user=user)

    def press_data(self, message, data, *, user=ANN):
        with self._changed:
            query = {"id": str(self.next_update), "from": _user(user), "chat_instance": "1", "data": data}
            return self._add_update(callback_query=query | {"message": dict(message)})

    def end_poll(self):
        """Ends the waiting `getUpdates` with 409, as a second reader of the bot does."""
        with self._changed:
            self._poll = None
            self._changed.notify_all()

    def call(self, bot, method, arguments):
        with self._changed:
            self.calls.append((method, arguments))
            if bot != f"bot{self.token}":
                raise Refusal(401, "Unauthorized")
            if refusal := self.script[method].popleft() if self.script[method] else self.outage:
                raise refusal
            if not (handler := getattr(self, f"_{method}", None)):
                raise Refusal(404, "Not Found")
            return handler(**arguments)

    def _add_update(self, **content):
        with self._changed:
            number = self.next_update
            self.next_update += 1
            self._made[number] = self.now()
            self.pending.append({"update_id": number} | content)
            self._changed.notify_all()
            return number

    def _is_kept(self, update):
        kept = PRESS_KEPT_SECONDS if "callback_query" in update else MESSAGE_KEPT_SECONDS
        return self.now() - self._made[update["update_id"]] < kept

    def _message(self, sender, chat_id, thread):
        if str(chat_id) not in map(str, [*NAMES, GROUP]):
            raise _bad("chat not found")
        chat = {"id": int(chat_id), "type": "private" if int(chat_id) > 0 else "supergroup"}
        message = {"message_id": next(self._ids), "from": sender, "chat": chat, "date": int(self.now())}
        return message | ({"message_thread_id": int(thread), "is_topic_message": True} if thread else {})

    def _content(self, text, markup):
        if not text.strip():
            raise _bad("message text is empty")
        if _length(text) > 4096:
            raise _bad("message is too long")
        buttons = [button for row in (markup or {}).get("inline_keyboard", []) for button in row]
        if not all(1 <= len(button["callback_data"].encode()) <= 64 for button in buttons):
            raise _bad("BUTTON_DATA_INVALID")
        return {"text": text.strip()} | ({"reply_markup": markup} if buttons else {})

    def _find(self, chat_id, message_id):
        wanted = (str(chat_id), int(message_id))
        return next((each for each in self.sent if (str(each["chat"]["id"]), each["message_id"]) == wanted), None)

    def _getMe(self):
        return BOT

    def _getWebhookInfo(self):
        return {"url": self.webhook, "has_custom_certificate": False, "pending_update_count": len(self.pending)}

    def _getChat(self, chat_id):
        return self._message(BOT, chat_id, None)["chat"]

    def _getUpdates(self, offset=0, limit=100, timeout=0, allowed_updates=None):
        if self.webhook:
            advice = "use deleteWebhook to delete the webhook first"
            raise Refusal(409, f"Conflict: can't use getUpdates method while webhook is active; {advice}")
        self.confirmed += [update["update_id"] for update in self.pending if update["update_id"] < offset]
        self.pending = [update for update in self.pending if update["update_id"] >= offset and self._is_kept(update)]
        if timeout and not self.pending:
            self._poll = mine = object()
            self._changed.notify_all()
            self._waiting += 1
            self._changed.wait_for(lambda: self.pending or self._poll is not mine, min(timeout, self.longest_poll))
            self._waiting -= 1
            if self._poll is not mine:
                advice = "make sure that only one bot instance is running"
                raise Refusal(409, f"Conflict: terminated by other getUpdates request; {advice}")
        return self.pending[:limit]

    def _sendMessage(
        self,
        chat_id,
        text,
        message_thread_id=None,
        reply_markup=None,
        disable_notification=False,
        reply_parameters=None,
        link_preview_options=None,
    ):
        message = self._message(BOT, chat_id, message_thread_id) | self._content(text, reply_markup)
        self.sent.append(message | {"silent": disable_notification})
        return message

    def _sendPhoto(self, chat_id, photo, caption="", message_thread_id=None, reply_parameters="{}", **options):
        if _length(caption) > 1024:
            raise _bad("message caption is too long")
        if len(photo) > 10 * 2**20 or not photo.startswith((b"\xff\xd8", b"\x89PNG")):
            raise _bad("IMAGE_PROCESS_FAILED")
        message = self._message(BOT, chat_id, message_thread_id)
        shown = {"reply_to": json.loads(reply_parameters).get("message_id"), "photo": photo}
        self.photos.append(message | shown | {"silent": options.get("disable_notification") == "true"})
        return message

    def _editMessageText(self, chat_id, message_id, text, reply_markup=None, link_preview_options=None):
        if (message := self._find(chat_id, message_id)) is None:
            raise _bad("message to edit not found")
        content = self._content(text, reply_markup)
        if content == {key: message[key] for key in ("text", "reply_markup") if key in message}:
            raise _bad(_NOT_MODIFIED)
        self.sent[self.sent.index(message)] = {k: v for k, v in message.items() if k != "reply_markup"} | content
        return self._find(chat_id, message_id)

    def _answerCallbackQuery(self, callback_query_id, text="", show_alert=False):
        number = int(callback_query_id)
        if number in self.toasts or self.now() - self._made.get(number, 0) > _ANSWER_WITHIN_SECONDS:
            raise _bad("query is too old and response timeout expired or query ID is invalid")
        if _length(text) > 200:
            raise _bad("MESSAGE_TOO_LONG")
        self.toasts[number] = text
        return True


@pytest.fixture
def telegram():
    with Telegram() as server:
        yield server
