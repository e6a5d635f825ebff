"""The text of an HTML page, as a reader sees it."""

import re
from html.parser import HTMLParser
from urllib.parse import urljoin

_UNSEEN = {"script", "style", "noscript", "template", "svg", "nav", "select", "iframe"}
_BLOCKS = {"p", "div", "br", "tr", "section", "article", "header", "footer", "main", "title", "dt", "dd", "hr"}
_BLOCKS |= {"ul", "ol", "table", "blockquote", "pre", "figure", "form"}
_OPENINGS = {"li": "\n- ", "td": " | ", "th": " | ", **{f"h{level}": f"\n{'#' * level} " for level in range(1, 7)}}
_MAX_LINK_CHARS = 300


def readable_text(html: str, url: str = "") -> str:
    reader = _Reader(url)
    # No `close`: it only adds a cut-off last tag, and takes quadratic time on a page full of them.
    reader.feed(f"{html}\n")
    lines = (" ".join(line.split()).removeprefix("| ") for line in "".join(reader.pieces).split("\n"))
    return "\n".join(line for line in lines if line.strip("-#| "))


class _Reader(HTMLParser):
    def __init__(self, url: str) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self._url = url
        self._unseen: str | None = None
        self._link = ""
        self._preformatted = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if self._unseen:
            return
        if tag in _UNSEEN:
            self._unseen = tag
        elif tag == "a":
            self._link = self._absolute(dict(attrs).get("href") or "#")
        self._preformatted |= tag == "pre"
        self.pieces.append("\n" if tag in _BLOCKS else _OPENINGS.get(tag, ""))

    def handle_endtag(self, tag: str) -> None:
        if self._unseen:
            self._unseen = None if tag == self._unseen else self._unseen
        elif tag == "a" and self._link:
            self.pieces.append(f" ({self._link})")
            self._link = ""
        elif tag in _BLOCKS or _OPENINGS.get(tag, "").startswith("\n"):
            self._preformatted &= tag != "pre"
            self.pieces.append("\n")

    def handle_data(self, data: str) -> None:
        if not self._unseen:
            self.pieces.append(data if self._preformatted else re.sub(r"\s+", " ", data))

    def parse_marked_section(self, i: int, report: bool = True) -> int:
        """The parser asserts at a `<![` that it does not know. Browsers take it for a comment."""
        end = self.rawdata.find(">", i)
        return end if end < 0 else end + 1

    def _absolute(self, link: str) -> str:
        try:
            link = "" if link.startswith("#") else urljoin(self._url, link.strip())
        except ValueError:
            return ""
        return link if link.startswith(("http://", "https://")) and len(link) <= _MAX_LINK_CHARS else ""
