"""Numbers as a spreadsheet writes them: with a decimal comma, or with thousands set apart."""

import re
from collections.abc import Mapping

from bridge.backtest.lines import BadLine

_SPACES = " \u00a0\u202f'’"
_WHOLE = r"[-+]?(?:[0-9]+|[1-9][0-9]{0,2}(?:[%s][0-9]{3})+)"
_NUMBER = {
    point: re.compile(_WHOLE % (other + _SPACES) + rf"(?:[{point}][0-9]+)?(?:[eE][-+]?[0-9]+)?")
    for point, other in (".,", ",.")
}
_IP_ADDRESS = re.compile(r"[0-9]{1,3}(?:\.[0-9]{3}){3}")


def plain_numbers(first_lines: Mapping[str, int], delimiter: str) -> dict[str, str]:
    """Each of a file's values as Home Assistant would write it. The others say what one such as 1,234 means."""
    readings = {text: _readings(text.strip().replace("\u2212", "-")) for text in first_lines}
    points = {point for each in readings.values() if len(each) == 1 for point in each}
    plain = {}
    for text, by_point in readings.items():
        if len(set(by_point.values())) <= 1:
            plain[text] = next(iter(by_point.values()), text.strip())
        elif "." in text and points != {","}:
            plain[text] = by_point["."]
        elif "," in text and (len(points) == 1 or delimiter == ";"):
            plain[text] = by_point["." if points == {"."} else ","]
        else:
            doubt = f"{text!r} may be {by_point['.']} or {by_point[',']}"
            raise BadLine(first_lines[text], f"{doubt}; save the numbers with a decimal point and no separator")
    return plain


def _readings(text: str) -> dict[str, str]:
    """The number that it is, for each sign that may be the decimal one."""
    if _IP_ADDRESS.fullmatch(text):
        return {}
    return {
        point: re.sub(rf"[^-+0-9eE{point}]", "", text).replace(point, ".")
        for point, number in _NUMBER.items()
        if number.fullmatch(text)
    }
