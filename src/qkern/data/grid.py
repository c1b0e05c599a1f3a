"""A table's cells as its file holds them, before anything is known of what they mean."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa

from qkern.errors import InputError

MAX_BYTES = 200_000_000


@dataclass(frozen=True)
class Grid:
    #: Text as it is written, or numbers where the format stores them. A column that the
    #: format declares to hold categories is dictionary-encoded, and one with no name is named "".
    cells: pa.Table
    positions: np.ndarray  # each row's number as the user sees it, from 1
    unit: str = "data row"  # what `positions` counts, such as "line"
    separator: str | None = None  # between a text file's cells, or "" in a sheet
    targets: tuple[str, ...] = ()  # columns that the publisher marks as labels
    caveats: tuple[str, ...] = ()  # about the data's origin, for whoever reads any results

    @classmethod
    def of(cls, cells: pa.Table, first: int = 1) -> Self:
        return cls(cells, np.arange(first, first + len(cells)))

    def where(self, row: int) -> str:
        """Name a row for a message, such as "line 12"."""
        return f"{self.unit} {self.positions[row]}"

    def followed_by(self, *others: Self) -> Self:
        grids = [self, *others]
        cells = pa.concat_tables(grid.cells for grid in grids)
        return replace(self, cells=cells, positions=np.concatenate([g.positions for g in grids]))


def check_size(n_bytes: int) -> None:
    if n_bytes > MAX_BYTES:
        raise InputError(
            f"the table is over the limit of {MAX_BYTES // 10**6} MB, uncompressed. "
            "Save a sample of its rows."
        )
