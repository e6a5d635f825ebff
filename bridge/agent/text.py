"""Text for the model: in pages, and marked as data."""

import re

from bridge.models.messages import visible

MAX_OUTPUT_CHARS = 8000
"""Of one tool call, in characters."""

_FENCE = re.compile(r"<(?=\s{0,8}/?\s{0,8}data\b)", re.IGNORECASE)


def escape_data_tags(data: str) -> str:
    """Data that cannot close the `<data>` fence around it, also not once its hidden characters are removed."""
    return _FENCE.sub("&lt;", visible(data))


def page_of(text: str, offset: int) -> str:
    """A negative offset counts from the end. Take secrets out first: a page may end in the middle of one."""
    start = offset if offset >= 0 else max(len(text) + offset, 0)
    end = start + MAX_OUTPUT_CHARS - 100
    more = f"\n[cut: {len(text) - end} more characters; go on with offset {end}]" if end < len(text) else ""
    return text[start:end] + more
