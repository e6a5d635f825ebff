"""A two-way Telegram adapter for heartbeat2mqtt, and an example to copy for other services.

It needs only paho-mqtt and three topics: notify/<channel> in, receipt/<channel> and chat/<channel> out.
docs/channels.md says how to run it.
"""

import json
import logging
import os
import queue
import threading
import time
import urllib.error
import urllib.request
from http.client import HTTPException
from typing import Any

import paho.mqtt.client as mqtt
from paho.mqtt.enums import CallbackAPIVersion

TOKEN = os.environ.get("TELEGRAM_TOKEN", "").strip()
API = os.environ.get("TELEGRAM_API", "https://api.telegram.org")
DEFAULT_CHAT = os.environ.get("TELEGRAM_CHAT")
BASE_TOPIC = os.environ.get("BASE_TOPIC", "heartbeat2mqtt")
CHANNEL = os.environ.get("CHANNEL", "telegram")

PART_LENGTH = 2048  # Telegram takes 4096 UTF-16 units, and a character can be two
REMEMBERED = 1000
POLL_SECONDS = 50

log = logging.getLogger("telegram")


class TelegramError(Exception):
    def __init__(self, reason: str, *, retry: bool = True) -> None:
        super().__init__(reason.replace(TOKEN, "[secret]"))
        self.retry = retry


def call(method: str, **arguments: Any) -> Any:
    body, headers = json.dumps(arguments).encode(), {"Content-Type": "application/json"}
    try:
        request = urllib.request.Request(f"{API}/bot{TOKEN}/{method}", body, headers)
        with urllib.request.urlopen(request, timeout=POLL_SECONDS + 10) as response:
            return json.load(response)["result"]
    except urllib.error.HTTPError as error:
        raise TelegramError(f"Telegram answered {error.code}", retry=error.code not in (400, 403)) from None
    except (OSError, HTTPException, ValueError, KeyError) as error:
        raise TelegramError(f"Telegram cannot be reached: {error}") from None


class Adapter:
    def __init__(self) -> None:
        self.notifications: queue.Queue[bytes] = queue.Queue(REMEMBERED)
        self.sent: dict[str, int] = {}
        """Characters, by id. A notification comes again until its receipt has arrived."""
        self.client = mqtt.Client(CallbackAPIVersion.VERSION2)
        self.client.on_connect = self.on_connect
        self.client.on_subscribe = lambda *_: log.info("Listening on %s/notify/%s", BASE_TOPIC, CHANNEL)
        self.client.on_message = self.on_message

    def run(self) -> None:
        self.client.username_pw_set(os.environ.get("MQTT_USERNAME"), os.environ.get("MQTT_PASSWORD"))
        self.client.connect_async(os.environ.get("MQTT_HOST", "127.0.0.1"), int(os.environ.get("MQTT_PORT", "1883")))
        self.client.on_connect_fail = lambda *_: log.warning("The broker cannot be reached")
        self.client.loop_start()
        threading.Thread(target=self.send_notifications, daemon=True).start()
        self.pass_on_chats()

    def on_connect(self, client: mqtt.Client, userdata: Any, flags: Any, reason: Any, properties: Any) -> None:
        if reason.is_failure:
            log.warning("The broker refused the connection: %s", reason)
        client.subscribe(f"{BASE_TOPIC}/notify/{CHANNEL}", qos=1)

    def on_message(self, client: mqtt.Client, userdata: Any, message: mqtt.MQTTMessage) -> None:
        if not self.notifications.full():  # with no receipt, it comes again
            self.notifications.put(bytes(message.payload))

    def publish(self, kind: str, payload: dict[str, Any]) -> None:
        self.client.publish(f"{BASE_TOPIC}/{kind}/{CHANNEL}", json.dumps(payload), qos=1)

    def send_notifications(self) -> None:
        while True:
            try:
                notification = json.loads(self.notifications.get())
                self.send(notification)
                self.publish("receipt", {"id": notification["id"], "status": "delivered"})
            except TelegramError as error:
                log.warning("%s", error)
                failure = {"status": "failed", "error": str(error), "retry": error.retry}
                self.publish("receipt", {"id": notification["id"]} | failure)
            except (ValueError, KeyError, TypeError, AttributeError):
                log.warning("Ignored a message that is not a notification")

    def send(self, notification: dict[str, Any]) -> None:
        chat, _, thread = (notification["to"] or DEFAULT_CHAT or "").partition(":")
        if not chat:
            raise TelegramError("there is no recipient, and TELEGRAM_CHAT is not set", retry=False)
        where = {"chat_id": chat} | ({"message_thread_id": thread} if thread else {})
        text = notification["message"]
        for start in range(self.sent.get(notification["id"], 0), len(text), PART_LENGTH):
            call("sendMessage", text=text[start : start + PART_LENGTH], **where)  # no parse_mode, so it stays text
            self.sent[notification["id"]] = start + PART_LENGTH
        if len(self.sent) > REMEMBERED:
            del self.sent[next(iter(self.sent))]

    def pass_on_chats(self) -> None:
        offset = 0
        while True:
            if not self.client.is_connected():  # Telegram keeps the messages meanwhile
                time.sleep(0.2)
                continue
            try:
                updates = call("getUpdates", offset=offset, timeout=POLL_SECONDS, allowed_updates=["message"])
            except TelegramError as error:
                log.warning("%s", error)
                time.sleep(5)
                continue
            for update in updates:
                offset = update["update_id"] + 1
                if "text" in (message := update.get("message", {})):
                    thread = f":{message['message_thread_id']}" if message.get("is_topic_message") else ""
                    self.publish("chat", {"text": message["text"], "chat": f"{message['chat']['id']}{thread}"})


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    if not TOKEN:
        raise SystemExit("Set TELEGRAM_TOKEN to the token that @BotFather gave you.")
    Adapter().run()
