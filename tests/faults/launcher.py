"""Starts the real bridge for a campaign. With an option, it starts one that a checker must catch."""

import asyncio
import os
import sys
from itertools import count

from bridge.app.core import Core
from bridge.cli import main
from bridge.mqtt.session import SessionRecord


def switch_off_outbox():
    build = Core.__init__

    def build_without(core, *arguments):
        def send_at_once(topic, payload, **_):
            core.database.after_commit(lambda: core.broker.send(core.broker.topic(topic), payload))

        build(core, *arguments)
        core.outbox.post = send_at_once

    Core.__init__ = build_without


def switch_off_session():
    """Each start discards what the broker has queued."""
    build = SessionRecord.__init__

    def build_outdated(record, *arguments):
        build(record, *arguments)
        record.mark_outdated()

    SessionRecord.__init__ = build_outdated


def save_check_ins_late():
    """Each is answered at once, and only one commit in a thousand takes them along."""
    from bridge.checkins.records import Records

    save, commits = Records._save, count()

    async def at_once(records):
        pass

    Records.until_saved = at_once
    Records._save = lambda records: next(commits) % 1000 or save(records)


def take_answers_late():
    """Each update is confirmed to Telegram at once, and acted on a minute later."""
    from bridge.channels.telegram.transport import TelegramTransport

    take = TelegramTransport._take
    TelegramTransport._take = lambda *arguments: asyncio.get_running_loop().call_later(60, take, *arguments)


if __name__ == "__main__":
    del os.environ["LD_PRELOAD"]  # scripts keep the real clock
    if "--without-outbox" in sys.argv:
        switch_off_outbox()
    if "--without-session" in sys.argv:
        switch_off_session()
    if "--with-late-saving" in sys.argv:
        save_check_ins_late()
    if "--with-late-answers" in sys.argv:
        take_answers_late()
    main(["run"])
