"""Starts the real bridge for a campaign. With `--without-outbox`, it starts one that the checker must catch."""

import os
import sys

from bridge.app.core import Core
from bridge.cli import main


def switch_off_outbox():
    build = Core.__init__

    def build_without(core, *arguments):
        def send_at_once(topic, payload, **_):
            core.database.after_commit(lambda: core.broker.send(core.broker.topic(topic), payload))

        build(core, *arguments)
        core.outbox.post = send_at_once

    Core.__init__ = build_without


if __name__ == "__main__":
    del os.environ["LD_PRELOAD"]  # scripts keep the real clock
    if "--without-outbox" in sys.argv:
        switch_off_outbox()
    main(["run"])
