"""Keeps the sentences that are being turned into suggestions, and those that failed, for every browser to see."""

import asyncio

from bridge.intake.adapter import Services
from bridge.operations.table import Data, RequestError
from bridge.store.key_value import KeyValueStore
from cron.run import new_id

MAX_WORKING = 3
MAX_KEPT = 10
MAX_CHARACTERS = 500


class Sentences:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._store = KeyValueStore(services.database, "web")
        self._working: dict[str, asyncio.Task[None]] = {}

    def listed(self) -> list[Data]:
        """Lists them newest first. One that is not `working` has an `error`."""
        now = self._services.clock.now().timestamp()
        return [
            each | {"working": each["id"] in self._working, "seconds": now - each["began"]} for each in self._kept()
        ]

    def add(self, text: str) -> None:
        if not 0 < len(text := text.strip()) <= MAX_CHARACTERS:
            raise RequestError(f"type a sentence of at most {MAX_CHARACTERS} characters")
        if any(each["text"] == text and each["working"] for each in self.listed()):
            return
        if len(self._working) >= MAX_WORKING:
            raise RequestError(f"{MAX_WORKING} sentences are being worked on; wait, or cancel one", "too_many")
        sentence_id, began = new_id(), self._services.clock.now().timestamp()
        new = {"id": sentence_id, "text": text, "began": began, "error": "the bridge was stopped meanwhile"}
        others = [each for each in self._kept() if each["text"] != text]
        others.sort(key=lambda each: each["id"] not in self._working)
        self._store["sentences"] = [new | {"code": "failed"}, *others][:MAX_KEPT]
        self._working[sentence_id] = self._services.tasks.spawn(
            self._work(sentence_id, text), "a sentence from the page"
        )

    def drop(self, sentence_id: str) -> None:
        """Cancels it, or clears its failure."""
        if task := self._working.pop(sentence_id, None):
            task.cancel()
        self._store["sentences"] = [each for each in self._kept() if each["id"] != sentence_id]

    async def _work(self, sentence_id: str, text: str) -> None:
        response = await self._services.operations.respond("suggestion/add", {"text": text}, by_owner=True)
        self._working.pop(sentence_id, None)
        if response.error is None:
            self.drop(sentence_id)
        else:
            failure = {"error": response.error, "code": response.code}
            self._store["sentences"] = [each | failure if each["id"] == sentence_id else each for each in self._kept()]

    def _kept(self) -> list[Data]:
        return list(self._store.get("sentences", ()))
