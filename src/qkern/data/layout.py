"""Find where the table starts in a text file or a sheet, and hold its rows to one width."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from qkern.data.grid import Grid, check_size
from qkern.data.numbers import NUMBER
from qkern.data.spellings import GAPS
from qkern.errors import InputError

TOP_ROWS = 200  # from which the layout is judged

#: Gives the header's place among the first rows that are not empty, or None if there is none.
HeaderFinder = Callable[[np.ndarray], int | None]


class Row(NamedTuple):
    number: int
    cells: list[str]


@dataclass(frozen=True)
class Layout:
    names: list[str]  # "" for a column with no name
    least_cells: int  # in a row that is not empty
    first_row: int  # the first below any titles and header
    origin: str  # the row that set the width, for messages
    unit: str
    separator: str

    def check_rows(self, count: int) -> None:
        check_size(count * len(self.names))

    def grid(self, rows: Sequence[Row]) -> Grid:
        self.check_rows(len(rows))
        width = len(self.names)
        fitted = [row.cells if len(row.cells) == width else self._fitted(row) for row in rows]
        columns = zip(*fitted, strict=True) if rows else [()] * width
        cells = pa.table([pa.array(column, pa.string()) for column in columns], self.names)
        return Grid(cells, np.array([row.number for row in rows], int), self.unit, self.separator)

    def _fitted(self, row: Row) -> list[str]:
        width, reach = len(self.names), _reach(row.cells)
        if reach <= width and (not reach or len(row.cells) >= self.least_cells):
            return (row.cells + [""] * width)[:width]
        count = reach if reach > width else len(row.cells)
        advice = (
            "Give every column a name and every row a cell in each, remove notes, and put quotes "
            "around any value that holds the separator."
        )
        if count == 1 and self.separator in row.cells[0]:
            advice = "The whole row stands in quotes, as Excel can save it. Remove them."
        raise InputError(
            f"{self.unit} {row.number} has {count} {'cell' if count == 1 else 'cells'}, but "
            f"{self.origin} has {self.least_cells}. {advice}"
        )


def find_layout(
    rows: Sequence[Row], find_header: HeaderFinder, unit: str, separator: str
) -> Layout:
    places = [place for place, row in enumerate(rows[:TOP_ROWS]) if _reach(row.cells)]
    if not places:
        raise InputError("the file is empty.")
    reach = max(_reach(rows[place].cells) for place in places)
    top = np.full((len(places), reach), "", dtype=object)
    for cells, place in zip(top, places, strict=True):
        cells[: len(rows[place].cells)] = [cell.strip() for cell in rows[place].cells[:reach]]

    if (header := find_header(top)) is None:
        number, first = rows[places[0]]
        names, least = [""] * len(first), min(len(first), reach)
        # Rows such as ",," are data with gaps, but blank lines above the table are not.
        start = next(place for place, row in enumerate(rows) if len(row.cells) >= least)
        return Layout(
            names=names,
            least_cells=least,
            first_row=min(start, places[0]),
            origin=f"{unit} {number}",
            unit=unit,
            separator=separator,
        )
    origin = f"the header on {unit} {rows[places[header]].number}"
    if header == len(places) - 1 and len(rows) < TOP_ROWS:
        raise InputError(f"there are no rows below {origin}.")
    names = top[header, : _reach(top[header])].tolist()
    return Layout(
        names=names,
        least_cells=len(names),
        first_row=places[header] + 1,
        origin=origin,
        unit=unit,
        separator=separator,
    )


def _reach(cells: Sequence[str]) -> int:
    """How many cells there are, up to the last that is filled."""
    return next((count for count in range(len(cells), 0, -1) if cells[count - 1].strip()), 0)


def header_with(top: np.ndarray, names: Sequence[str]) -> int | None:
    """The first row that holds all these names."""
    wanted = {name.strip().casefold() for name in names}
    holding = (k for k, row in enumerate(top) if wanted <= {cell.casefold() for cell in row})
    return next(holding, None)


def guess_header(top: np.ndarray, expected: Sequence[str] = ()) -> int | None:
    """The header's place, by the look of the rows and any names that it should hold."""
    widths = (top != "").sum(axis=1)
    usual = int(np.median(widths[len(widths) // 2 :]))
    widths += (top[:, 0] == "") & (widths > 1)  # An index has no name, but counts as a column.
    # A title has one cell, and a line of export details has two.
    wide = np.flatnonzero((widths >= usual) | (widths > max(usual / 2, 2)))
    first = int(wide[0]) if len(wide) else 0

    # A name that is a number proves nothing, since data can hold it too.
    if not all(map(NUMBER.fullmatch, expected)):
        for row in wide:
            if header_with(top[[row]], expected) is not None:
                return int(row)
            if any(map(NUMBER.fullmatch, top[row])):
                break
    # Rows count as titles only above a header, so that a narrow row of data is never lost.
    return next((row for row in range(first, -1, -1) if _is_header(top[row : row + 50])), None)


def _is_header(rows: np.ndarray) -> bool:
    """Tell whether the first of these rows names the others."""
    numbers = [cell for cell in rows[0] if NUMBER.fullmatch(cell)]
    words = [
        (name, [cell for cell in below if cell not in GAPS])
        for name, *below in rows.T
        if name not in GAPS and not NUMBER.fullmatch(name)
    ]
    above_numbers = any(below and all(map(NUMBER.fullmatch, below)) for _, below in words)
    if not numbers:
        recurring = sum(name in below for name, below in words)
        return above_numbers or 2 * recurring <= len(words)
    if above_numbers and len(words) >= len(numbers):
        return True

    # Numbers serve as names when they run in order: years, wavelengths or pandas' 0, 1, 2.
    if len(numbers) > 2 and numbers == [str(index) for index in range(len(numbers))]:
        return True
    if not all(re.fullmatch(r"\d+(\.\d+)?", number) for number in numbers):
        return False
    steps = np.diff([float(number) for number in numbers])
    above_categories = any(
        name not in below and 0 < 2 * len(set(below)) <= len(below) for name, below in words
    )
    return bool((steps > 0).all() or (steps < 0).all()) and (above_numbers or above_categories)
