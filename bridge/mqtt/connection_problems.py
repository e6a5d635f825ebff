"""Words the state of the connections as problems of the bridge."""

import logging

from bridge.mqtt.connection import Connection
from bridge.util.problems import Problems
from bridge.util.text import shorten
from cron.language import _

log = logging.getLogger(__name__)


class ConnectionProblems:
    def __init__(self, problems: Problems, address: str, client_id: str) -> None:
        self._problems = problems
        self._address = address
        self._client_id = client_id

    def update(self, connections: list[Connection]) -> None:
        self._update_lost([each.problem for each in connections if each.failed])
        self._update_unstable(any(each.unstable for each in connections))
        self._update_refused({name for each in connections for name in each.refused})

    def _update_lost(self, causes: list[str]) -> None:
        if not causes:
            self._problems.clear("broker")
            return
        text = _("The broker at {address} is not connected: {cause}.", address=self._address, cause=causes[0])
        known = self._problems.get("broker")
        if known is None or known.message != text:
            log.warning("%s Trying again; all results are kept", text)
        self._problems.report("broker", text, grace=True)

    def _update_unstable(self, unstable: bool) -> None:
        if not unstable:
            self._problems.clear("broker-unstable")
        elif self._problems.get("broker-unstable") is None:
            text = _(
                "The connection to the broker at {address} keeps dropping, so messages may be missed. "
                "Most likely two bridges use the client id '{client_id}'. "
                "Stop one, or give each its own mqtt.base_topic and mqtt.client_id.",
                address=self._address,
                client_id=self._client_id,
            )
            log.error(text)
            self._problems.report("broker-unstable", text)

    def _update_refused(self, filters: set[str]) -> None:
        if not filters:
            self._problems.clear("broker-subscription")
            return
        names = shorten(", ".join(sorted(filters)), 300)
        text = _(
            "The broker refused the subscription to {topics}. Allow it in its access rules, or name narrower topics.",
            topics=names,
        )
        self._problems.report("broker-subscription", text)
