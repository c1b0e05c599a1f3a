"""The cells of a text file or a sheet, before anything is known of what they mean."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa


@dataclass(frozen=True)
class Grid:
    """Stripped text cells, and where each row stands in its file."""

    cells: pa.Table
    """An empty cell is "". A null is a cell that a short line does not reach."""
    positions: np.ndarray
    """Each row's number as the user sees it, counted from 1."""
    unit: str = "row"
    """What `positions` counts: a "line" of text or a "row" of a sheet."""
    point_is_decimal: bool = True
    """Whether 1.234 can be taken for a fraction when no other number shows the decimal mark."""
    empty_rows: int = 0
    """How many were left out between the header and the last row."""

    def where(self, row: int) -> str:
        """Name a row for a message, such as "line 12"."""
        return f"{self.unit} {self.positions[row]}"

    def take(self, rows: np.ndarray, columns: np.ndarray) -> Self:
        """Keep the rows and columns with these indices."""
        cells = self.cells.select(columns.tolist()).take(rows)
        return replace(self, cells=cells, positions=self.positions[rows])
