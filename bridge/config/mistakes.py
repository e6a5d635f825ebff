"""What is wrong with a file or a request, and where."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from cron.errors import CodedError, ErrorCode


@dataclass(frozen=True, slots=True)
class Mistake:
    message: str
    file: str | None = None
    line: int | None = None
    key: str | None = None
    code: ErrorCode = "invalid"

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}" if self.file and self.line else self.file
        return ": ".join(part for part in (place, self.key, self.message) if part)


class ConfigError(CodedError):
    def __init__(self, mistakes: Iterable[Mistake]) -> None:
        self.mistakes = list(mistakes)
        self.code = "refused" if any(mistake.code == "refused" for mistake in self.mistakes) else "invalid"
        super().__init__("; ".join(map(str, self.mistakes)))


class BadConfig(ConfigError):
    """config.yaml cannot be used. `files` are those that were read."""

    def __init__(self, mistakes: list[Mistake], files: Iterable[Path]) -> None:
        super().__init__(mistakes)
        self.files = files
