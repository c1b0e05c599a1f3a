"""Find the table in a grid of cells: its header, its rows and its columns."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from qkern.data.cells import GAPS
from qkern.data.grid import Grid
from qkern.data.numbers import NUMBER
from qkern.errors import InputError

_TOP_ROWS = 50
_TOTAL = re.compile(r"((grand )?totals?|sum|mean|average):?", re.IGNORECASE)
_INDEX_NAMES = {"", "Unnamed: 0"}


class Part(NamedTuple):
    """Marks a grid as only some of a file's rows."""

    is_last: bool


def find_table(
    grid: Grid, expected: Sequence[str] = (), part: Part | None = None
) -> tuple[list[str], Grid]:
    """Return the column names ("" where there is none) and the data rows.

    Empty rows, titles above the header, empty columns without a name and pandas' index are
    left out. A ragged row is an error.
    """
    lengths = [pc.binary_length(column).fill_null(-1).to_numpy() for column in grid.cells.columns]
    present, filled = np.transpose(lengths) >= 0, np.transpose(lengths) > 0
    rows = np.flatnonzero(filled.any(axis=1))
    if not len(rows):
        raise InputError("the file is empty.")

    top = np.column_stack([c.fill_null("") for c in grid.cells.take(rows[:_TOP_ROWS]).columns])
    header = _find_header(top, filled[rows].sum(axis=1), expected)
    if header is None:
        names = np.full(grid.cells.num_columns, "", dtype=object)
        width = min(present[rows[0]].sum(), np.flatnonzero(filled.any(axis=0))[-1] + 1)
        above, model = rows[0] - 1, grid.where(rows[0])
    else:
        names = top[header]
        width = np.flatnonzero(names != "")[-1] + 1
        model = f"the header on {grid.where(rows[header])}"
        above, rows = rows[header], rows[header + 1 :]
        if not len(rows):
            raise InputError(f"there are no rows below {model}.")

    short, long = ~present[:, width - 1], filled[:, width:].any(axis=1)
    if len(ragged := rows[(short | long)[rows]]):
        row = ragged[0]
        count = present[row].sum() if short[row] else np.flatnonzero(filled[row])[-1] + 1
        cells = "cell" if count == 1 else "cells"
        raise InputError(
            f"{grid.where(row)} has {count} {cells}, but {model} has {width}. "
            "Give every column a name and every row a cell in each, remove notes, and put "
            "quotes around any value that holds the separator."
        )

    columns = np.flatnonzero((names != "") | filled[rows].any(axis=0))
    if part and header is None and len(columns) < width:
        raise InputError(
            "it has no header, and a column that is empty for a long stretch, so its columns "
            "cannot be told apart. Give it a header."
        )
    if (
        header is not None
        and len(columns) > 1
        and _is_index(names[columns[0]], grid.take(rows, columns[:1]))
    ):
        columns = columns[1:]
    body = replace(grid.take(rows, columns), empty_rows=int(rows[-1] - above) - len(rows))
    is_feature = names[columns[0]].casefold() in map(str.casefold, expected)
    if not is_feature and (part is None or part.is_last):  # "Average" can be a feature's level
        _refuse_totals(body)
    return names[columns].tolist(), body


def _find_header(top: np.ndarray, widths: np.ndarray, expected: Sequence[str]) -> int | None:
    """Return the header's place among the `top` rows, given each row's count of filled cells."""
    usual = int(np.median(widths[len(widths) // 2 :]))
    widths = widths[: len(top)] + ((top[:, 0] == "") & (widths[: len(top)] > 1))  # an index's name
    # A title has one cell, and a line of export details has two.
    wide = np.flatnonzero((widths >= usual) | (widths > max(usual / 2, 2)))
    first = int(wide[0]) if len(wide) else 0

    wanted = {name.strip().casefold() for name in expected}
    # A name that is a number proves nothing, since data can hold it too.
    if not all(map(_is_number, wanted)):
        for row in wide:
            if wanted <= {cell.casefold() for cell in top[row]}:
                return int(row)
            if any(map(_is_number, top[row])):
                break
    # Rows count as titles only above a header, so that a narrow row of data is never lost.
    return next((row for row in range(first, -1, -1) if _is_header(top[row:])), None)


def _is_header(rows: np.ndarray) -> bool:
    """Tell whether the first of these rows names the others."""
    numbers = [cell for cell in rows[0] if _is_number(cell)]
    words = [
        (name, [cell for cell in below if cell not in GAPS])
        for name, *below in rows.T
        if name not in GAPS and not _is_number(name)
    ]
    above_numbers = any(below and all(map(_is_number, below)) for _, below in words)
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


def _refuse_totals(body: Grid) -> None:
    """Refuse a last row that sums up the others, which would pass for one more case."""
    above, last = body.cells[0][:-1], body.cells[0][-1].as_py()
    if len(above) > 1 and _TOTAL.fullmatch(last) and last not in above.to_pylist():
        raise InputError(f"{body.where(-1)} starts with {last!r}, so it is not a case. Remove it.")


def _is_number(cell: str) -> bool:
    return NUMBER.fullmatch(cell) is not None


def _is_index(name: str, column: Grid) -> bool:
    """Tell whether a first column holds the row numbers that pandas and R write."""
    cells = column.cells[0]
    return (
        name in _INDEX_NAMES
        and pc.all(pc.utf8_is_digit(cells)).as_py()
        and len(cells.unique()) == len(cells)
    )
