"""The lines of a file of readings, within limits."""

import gzip
import io
import zlib
from collections.abc import Iterator
from pathlib import Path

MAX_FILE_CHARACTERS = 500_000_000
MAX_FILE_LINES = 3_000_000
# Zigbee2MQTT lists all its devices in one message.
MAX_LINE_CHARACTERS = 16_000_000

_GZIP_START = b"\x1f\x8b"


class BadLine(ValueError):
    """What is wrong with a file of readings."""

    def __init__(self, line: int | None, message: str) -> None:
        super().__init__(message)
        self.line = line


def read_lines(path: Path) -> Iterator[str]:
    """Bytes that are not UTF-8 stay as surrogates, since a capture holds binary payloads as they came."""
    number = size = 0
    try:
        with path.open("rb") as file:
            content = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(_GZIP_START) else file
            with io.TextIOWrapper(content, encoding="utf-8-sig", errors="surrogateescape") as text:
                while line := text.readline(MAX_LINE_CHARACTERS + 1):
                    number += 1
                    size += len(line)
                    if len(line) > MAX_LINE_CHARACTERS:
                        raise BadLine(number, f"the line is longer than {MAX_LINE_CHARACTERS:,} characters")
                    if size > MAX_FILE_CHARACTERS or number > MAX_FILE_LINES:
                        limit = f"{MAX_FILE_LINES:,} lines or {MAX_FILE_CHARACTERS:,} characters"
                        raise BadLine(number, f"the file has more than {limit}; take a shorter span")
                    yield line
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise BadLine(number + 1, f"the gzip file is damaged or cut off ({error})") from None
    except OSError as error:
        raise BadLine(None, f"cannot be read: {error.strerror}") from None
