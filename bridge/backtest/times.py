"""The times of one file: ISO 8601, an epoch, or as a spreadsheet writes them."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta, tzinfo

# Outside these, a time is a slip, and the replay would go through centuries of beats.
_EARLIEST = datetime(2000, 1, 1, tzinfo=UTC)
_LATEST = datetime(2100, 1, 1, tzinfo=UTC)
_MAX_EPOCH_SECONDS = 1e11
_SPREADSHEET_DAY_ZERO = datetime(1899, 12, 30)  # noqa: DTZ001  # a spreadsheet knows no zone
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WRITTEN = re.compile(
    r"(?P<a>[0-9]{1,4}|[a-z]{3,9})(?P<sign>[-./ ]) ?(?P<b>[0-9]{1,2}|[a-z]{3,9})[-./, ] ?(?P<c>[0-9]{1,4})"
    r"(?:,?\s+|t)(?P<hour>[0-9]{1,2})[:.](?P<minute>[0-9]{2})(?:[:.](?P<second>[0-9]{2}(?:[.,][0-9]+)?))?"
    r"\s*(?:(?P<half>[ap])\.?m\.?)?\s*(?P<utc>z|utc|gmt)?(?P<offset>[-+][0-9]{2}(?::?[0-9]{2})?)?",
    re.IGNORECASE,
)
_DAY_AND_MONTH = re.compile(r"\s*([0-9]{1,2})[-/]([0-9]{1,2})[-/]")
_EPOCH = re.compile(r"[0-9]{9,13}(?:\.[0-9]+)?")
_SPREADSHEET_DAYS = re.compile(r"[0-9]{5}(?:[.,][0-9]+)?")
_EXAMPLE = "2027-01-31 18:30:00"


class BadLine(ValueError):
    """What is wrong with a file of readings."""

    def __init__(self, line: int | None, message: str) -> None:
        super().__init__(message)
        self.line = line


class TimeReader:
    def __init__(self, zone: tzinfo) -> None:
        self._zone = zone
        self._day_first: bool | None = None
        self._saw_local_time = False
        self._saw_repeated_hour = False
        self._last_repeated: datetime | None = None

    @property
    def warnings(self) -> tuple[str, ...]:
        local = f"The file has times without an offset. They were read as {self._zone} time."
        repeated = "Some are in the hour that the clocks repeat in autumn, and may be off by an hour."
        return (local,) * self._saw_local_time + (repeated,) * self._saw_repeated_hour

    def learn_order(self, texts_and_lines: Iterable[tuple[str, int]]) -> None:
        """A date such as 13/01/2027 shows whether all the others have the day first."""
        for text, line in texts_and_lines:
            if (date := _DAY_AND_MONTH.match(text)) and max(int(date[1]), int(date[2])) > len(_MONTHS):
                day_first = int(date[1]) > len(_MONTHS)
                if self._day_first not in (None, day_first):
                    raise BadLine(line, f"{text[:60]!r} has day and month in another order than the rows above")
                self._day_first = day_first

    def read(self, text: str, line: int) -> datetime:
        """In UTC."""
        try:
            moment = self._parse(text, line)
            moment = (moment if moment.tzinfo else self._local(moment)).astimezone(UTC)
        except BadLine:
            raise
        except (ValueError, OverflowError):
            raise BadLine(line, f"{text[:60]!r} is not a date with a time of day, such as {_EXAMPLE}") from None
        if not _EARLIEST <= moment < _LATEST:
            raise BadLine(line, f"{text[:60]!r} is not between the years {_EARLIEST.year} and {_LATEST.year}")
        return moment

    def _parse(self, text: str, line: int) -> datetime:
        if text[13:14] == ":":
            try:
                return datetime.fromisoformat(text)
            except ValueError:
                pass
        text = text.strip()
        if _EPOCH.fullmatch(text):
            return datetime.fromtimestamp(float(text) / (1000 if float(text) > _MAX_EPOCH_SECONDS else 1), UTC)
        if _SPREADSHEET_DAYS.fullmatch(text):
            return _SPREADSHEET_DAY_ZERO + timedelta(seconds=round(float(text.replace(",", ".")) * 86400))
        if not (parts := _WRITTEN.fullmatch(text)):
            raise ValueError(text)
        year, month, day = self._date(parts, line)
        hour = int(parts["hour"])
        if half := parts["half"]:
            hour = hour % 12 + (12 if half.lower() == "p" else 0)
        second = (parts["second"] or "00").replace(",", ".")
        offset = parts["offset"] or ("Z" if parts["utc"] else "")
        return datetime.fromisoformat(f"{year:04}-{month:02}-{day:02}T{hour:02}:{parts['minute']}:{second}{offset}")

    def _date(self, parts: re.Match[str], line: int) -> tuple[int, int, int]:
        first, second, third = parts["a"], parts["b"], parts["c"]
        if first.isdecimal() and len(first) == len("2027"):
            return int(first), _month(second), int(third)
        if first.isalpha() or second.isalpha():
            day_first = second.isalpha()
        elif parts["sign"] == "." or int(first) == int(second):
            day_first = True
        elif self._day_first is None:
            doubt = f"{parts[0]!r} may have the day or the month first, and no other row shows which"
            raise BadLine(line, f"{doubt}; save the times like {_EXAMPLE}")
        else:
            day_first = self._day_first
        day, month = (first, second) if day_first else (second, first)
        return int(third) + (2000 if len(third) == len("27") else 0), _month(month), int(day)

    def _local(self, naive: datetime) -> datetime:
        """In the hour that the clocks repeat, a time that is before the last one belongs to its second round."""
        self._saw_local_time = True
        moment = naive.replace(tzinfo=self._zone)
        if moment.timestamp() >= moment.replace(fold=1).timestamp():
            self._last_repeated = None
            return moment
        self._saw_repeated_hour = True
        if self._last_repeated and (self._last_repeated.fold or moment < self._last_repeated):
            moment = moment.replace(fold=1)
        self._last_repeated = moment
        return moment


def _month(text: str) -> int:
    return int(text) if text.isdecimal() else _MONTHS.index(text[:3].lower()) + 1
