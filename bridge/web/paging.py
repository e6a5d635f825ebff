"""A long list is shown a page at a time."""

from dataclasses import dataclass

from bridge.web.client import Fields


@dataclass(frozen=True, slots=True)
class Paging:
    number: int
    last: int
    size: int

    @classmethod
    def of(cls, query: Fields, total: int, size: int) -> "Paging":
        """A list may have shrunk since the link was made, so a page that is not there is the nearest one."""
        wanted, last = query.get("page", "")[:9], max(-(-total // size), 1)
        return cls(min(max(int(wanted), 1), last) if wanted.isdecimal() else 1, last, size)

    @property
    def start(self) -> int:
        return (self.number - 1) * self.size
