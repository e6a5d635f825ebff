"""What our persistent session on the broker holds. MQTT has no way to ask, so it is written down."""

import logging
from collections.abc import Iterable, MutableMapping
from typing import Any

from bridge.store.database import StoreError

log = logging.getLogger(__name__)


class SessionRecord:
    """A store that fails does not keep the bridge from subscribing."""

    def __init__(self, store: MutableMapping[str, Any], key: str) -> None:
        self._store = store
        self._key = key
        try:
            stored = store.get(key, {})
        except StoreError:
            stored = {}
        self.filters: list[str] | None = stored.get("filters")
        """None if they are not known."""
        self.outdated: bool = stored.get("outdated", False)
        """Whether the session must be discarded before it is used again."""

    def set_filters(self, filters: Iterable[str]) -> None:
        self._save(sorted(filters), outdated=False)

    def mark_outdated(self) -> None:
        self._save(self.filters, outdated=True)

    def _save(self, filters: list[str] | None, *, outdated: bool) -> None:
        if (filters, outdated) == (self.filters, self.outdated):
            return
        self.filters = filters
        self.outdated = outdated
        try:
            self._store[self._key] = {"filters": filters, "outdated": outdated}
        except StoreError as error:
            log.warning("The list of subscribed topics could not be saved: %s", error)
