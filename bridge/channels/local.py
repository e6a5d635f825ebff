"""`deliver: local`: a Markdown file for each notification, in `data_dir`/local."""

import re
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

from bridge.channels.blocking import BlockingTransport
from bridge.channels.transport import ChannelMessage
from bridge.util.files import write_atomically

MAX_FILES_OF_A_JOB = 100
MAX_FILES = 2000
MAX_BYTES = 50 * 1024 * 1024

_NAME = re.compile(r"\d{8}T\d{9}Z\.(?P<job>.+)\.[\w-]+\.md")


class FileTransport(BlockingTransport):
    async def send(self, message: ChannelMessage) -> None:
        await self.in_thread(_write_file, message)

    async def verify(self, message: ChannelMessage) -> str:
        return "it is written to files"


def _write_file(message: ChannelMessage) -> None:
    """Names the file by the notification alone, so a second try writes the same file."""
    notification, folder = message.notification, message.data_dir / "local"
    moment = datetime.fromisoformat(notification.time).astimezone(UTC).strftime("%Y%m%dT%H%M%S%f")[:-3]
    path = folder / f"{moment}Z.{notification.job or 'bridge'}.{notification.id}.md"
    write_atomically(path, f"# {message.title}\n\n{notification.time}, {notification.kind}\n\n{message.text}\n")
    _remove_the_oldest(folder, path)


def _remove_the_oldest(folder: Path, newest: Path) -> None:
    kept, size = Counter[str](), 0
    # The new file counts as the newest even if the clock was set back.
    for path in sorted(folder.iterdir(), key=lambda path: (path == newest, path.name), reverse=True):
        if not (name := _NAME.fullmatch(path.name)):
            continue
        size_with_it = size + path.stat().st_size
        if kept[name["job"]] >= MAX_FILES_OF_A_JOB or kept.total() >= MAX_FILES or size_with_it > MAX_BYTES:
            path.unlink(missing_ok=True)
        else:
            kept[name["job"]] += 1
            size = size_with_it
