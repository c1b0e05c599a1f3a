"""Read new rows as their model's training rows were read."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from qkern.data.cells import Dialect, read_numbers
from qkern.data.grid import Grid
from qkern.data.layout import guess_header, header_with
from qkern.data.names import choose_layout, filler_columns, find_column, with_names
from qkern.data.numbers import Cells
from qkern.data.reading import refuse_totals
from qkern.datasets import load_parts
from qkern.errors import InputError


class Needs(NamedTuple):
    """What is known of the columns that are needed."""

    names: Sequence[str]  # empty if the model takes all the columns, as numbers
    numeric: Sequence[str]
    dialect: Dialect


class Part(NamedTuple):
    frame: pd.DataFrame  # the needed columns, as numbers or as text
    grid: Grid  # all the columns, as they are written


def read_new_rows(source: str, needs: Needs) -> Iterator[Part]:
    """Every row up to the last that is not blank, a part at a time."""
    grid, layout, mark = None, None, None
    layouts = [names for names in needs.dialect.layouts if set(needs.names) <= set(names)]
    find_header = partial(_find_header, needs=needs)
    for grid in load_parts(source, find_header, needs.names):
        if layouts and not set(needs.names) <= set(grid.cells.column_names):
            layout = layout or _by_position(grid, layouts, needs.names)
            grid = replace(grid, cells=grid.cells.rename_columns(layout))
        if not needs.names:
            names = np.delete(with_names(grid).cells.column_names, filler_columns(grid)).tolist()
            needs = needs._replace(names=names, numeric=names)
        grid = with_names(grid)
        found = {name: find_column(grid.cells.column_names, name) for name in needs.names}
        numeric = [found[name] for name in needs.numeric]
        numbers, mark, _ = read_numbers(grid, numeric, mark or needs.dialect.decimal_in(grid))
        columns = {
            name: numbers[column] if column in numeric else _text(column, grid)
            for name, column in found.items()
        }
        yield Part(pd.DataFrame(columns), grid)
    if grid is None:
        raise InputError("the table has no rows.")
    # In a feature's column, "Average" can be a category and need not mark a row of totals.
    if grid.cells.column_names[0] not in found.values():
        refuse_totals(grid)


def _find_header(top: np.ndarray, needs: Needs) -> int | None:
    if needs.dialect.layouts:
        return header_with(top, needs.names)
    if (header := guess_header(top, needs.names)) is None and needs.names:
        return header_with(top, needs.names)
    return header


def _by_position(grid: Grid, layouts: list[Sequence[str]], needed: Sequence[str]) -> list[str]:
    if any(grid.cells.column_names):
        raise InputError(
            "The model knows its columns by position, and these have other names. Save them "
            f"with no header, or name them as the model does: {', '.join(needed[:5])} and so on."
        )
    return choose_layout(grid, layouts, needed)


def _text(name: str, grid: Grid) -> pd.Series:
    return Cells(name, grid.cells[name], grid).text.dictionary_encode().to_pandas()
