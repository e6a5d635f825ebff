"""Reports a store that cannot be written, and brings it back to the disk."""

import logging
from contextlib import suppress

from bridge.notify.problem_notices import ProblemNotices
from bridge.store.database import Database, StoreError
from bridge.store.key_value import KeyValueStore
from bridge.store.lock import FolderLock
from bridge.util.polling import until_next_poll
from bridge.util.problems import Problems
from bridge.util.signals import Signal
from cron.language import _

log = logging.getLogger(__name__)

PROBLEM_ID = "store"
POLL_SECONDS = 1.0


class StoreMonitor:
    def __init__(self, database: Database, lock: FolderLock, problems: Problems, notices: ProblemNotices) -> None:
        self._database = database
        self._lock = lock
        self._problems = problems
        self._notices = notices
        self._told = KeyValueStore(database, "corruption")
        self.restored: Signal[[]] = Signal()
        """The data folder may be a new and empty one."""

    def start(self) -> None:
        self._database.durability_changed.connect(self._report)
        self._report()
        self._notices.mark_checked(PROBLEM_ID)
        self._tell_of_corruption()

    async def run(self) -> None:
        while True:
            await until_next_poll(POLL_SECONDS)
            if self._database.is_durable:
                self._database.check_file()
            elif self._return_to_disk():
                self._tell_of_corruption()
                self.restored.emit()

    def stop(self) -> None:
        self._database.check_file()
        if not self._database.is_durable and not self._return_to_disk():
            log.error("The database still cannot be written, so what has happened since it failed is not kept")

    def _return_to_disk(self) -> bool:
        with suppress(StoreError):
            self._lock.acquire()
            self._database.return_to_disk()
        return self._database.is_durable

    def _report(self) -> None:
        if self._database.is_durable:
            self._problems.clear(PROBLEM_ID)
            return
        message = _(
            "The database {path} cannot be written: {fault}. Checks and notifications go on from memory. "
            "Scripts and device actions wait.",
            path=self._database.path,
            fault=self._database.fault,
        )
        log.error("%s", message)
        self._problems.report(PROBLEM_ID, message)

    def _tell_of_corruption(self) -> None:
        corruption = self._database.last_corruption()
        if corruption is None or self._told.get("file") == corruption[1].name:
            return
        with self._database.transaction():
            self._told["file"] = corruption[1].name
            self._notices.tell_past(
                "store-corrupt",
                _(
                    "The database was corrupt, and was set aside as {path}. The bridge goes on with a new one. "
                    "Pauses, snoozes, open alerts and history may be lost, a sensor's message may have been missed, "
                    "and no device action is caught up on.",
                    path=corruption[1],
                ),
            )
