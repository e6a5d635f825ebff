"""A measured figure, and its row in docs/internals/performance.md."""

import math
from typing import NamedTuple


class Figure(NamedTuple):
    name: str
    """It stands in the first cell of one row of the page."""
    value: float
    unit: str = ""
    limit: float | None = None
    """The target is at most this."""

    @property
    def row(self):
        target = "" if self.limit is None else self._with_unit(self.limit)
        missed = ", **missed**" if self.limit is not None and self.value > self.limit else ""
        return f"| {self.name} | {target} | {self._with_unit(self.value)}{missed} |"

    def _with_unit(self, number):
        digits = f"{number:,.0f}" if number >= 100 else f"{number:.3g}"
        return f"{digits} {self.unit}".strip().replace(" %", "%")


def with_rows(page, rows):
    """The page with these rows in place of those that have the same first cell, and the rows that have no place."""
    by_name = {_first_cell(row): row for row in rows}
    lines = [by_name.pop(_first_cell(line), line) for line in page.splitlines()]
    return "\n".join([*lines, ""]), list(by_name.values())


def _first_cell(line):
    return line.partition(" |")[0]


def percentile(values, share):
    return sorted(values)[math.ceil(share * len(values)) - 1]
