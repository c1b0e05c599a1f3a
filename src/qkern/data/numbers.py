"""Read numbers as people write them, with either decimal mark and with grouped thousands."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qkern.data.grid import Grid
from qkern.errors import InputError

_MINUS = "\u2212"
_SPACERS = " '\u00a0\u202f\u2019"


def _pattern(mark: str, grouping: str) -> str:
    whole = rf"[1-9][0-9]{{0,2}}(?:[{grouping}{_SPACERS}][0-9]{{3}})+|[0-9]+"
    digits = rf"(?:(?:{whole})(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][+-]?[0-9]+)?"
    return f"[-+{_MINUS}]?(?:{digits}|(?i:inf|infinity))"


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
NUMBER = re.compile("|".join(_PATTERNS.values()))
"""A number with either decimal mark. The pattern suits Arrow's engine as well as Python's."""


def matches(cells: pa.Array, pattern: str) -> np.ndarray:
    """Tell which cells match a pattern in full. A gap matches nothing."""
    return np.asarray(pc.match_substring_regex(cells, f"^(?:{pattern})$").fill_null(False))


def as_plain(cells: pa.Array) -> pa.Array | None:
    """Return the cells as floats, if all are numbers as a program writes them, or gaps."""
    try:
        cells[:100].cast(pa.float64())  # Arrow reads on past a failure, and slowly.
        return cells.cast(pa.float64())
    except pa.ArrowInvalid:
        return None


def standardise(columns: dict[str, pa.Array], grid: Grid) -> dict[str, pa.Array]:
    """Rewrite a table's columns of numbers with a decimal point and no grouping."""
    mark = _decimal_mark(columns, grid)
    grouping = "," if mark == "." else "."

    def rewrite(cells: pa.Array) -> pa.Array:
        cells = pc.replace_substring_regex(cells, f"[{grouping}{_SPACERS}]", "")
        return pc.replace_substring(pc.replace_substring(cells, mark, "."), _MINUS, "-")

    return {name: rewrite(cells) for name, cells in columns.items()}


def _decimal_mark(columns: dict[str, pa.Array], grid: Grid) -> str:
    """Return the mark that the table's numbers prove: 0.5 and 12,5 do, but 1,234 does not."""

    def first(found: dict[str, np.ndarray]) -> str | None:
        for name, mask in found.items():
            if mask.any():
                row = int(mask.argmax())
                return f"{columns[name][row].as_py()!r} ({grid.where(row)}, column {name!r})"
        return None

    point = {name: matches(cells, _PATTERNS["."]) for name, cells in columns.items()}
    comma = {name: matches(cells, _PATTERNS[","]) for name, cells in columns.items()}
    needs_point = first({name: point[name] & ~comma[name] for name in columns})
    needs_comma = first({name: comma[name] & ~point[name] for name in columns})
    if needs_point and needs_comma:
        raise InputError(
            f"{needs_point} has a decimal point, but {needs_comma} has a decimal comma. "
            "Use one mark throughout."
        )
    if needs_point or needs_comma:
        return "." if needs_point else ","
    doubtful = ".*,.*" if grid.point_is_decimal else ".*[.,].*"
    if cell := first({name: matches(cells, doubtful) for name, cells in columns.items()}):
        raise InputError(
            f"{cell} could be a fraction or thousands. Save the file with commas between cells, "
            "decimal points and no thousands separators."
        )
    return "."


def parse(cells: pa.Array, floats: pa.Array | None = None) -> np.ndarray:
    """Return plain numbers as int64 if they are whole and have no gaps, else as float64."""
    values = np.asarray(cells.cast(pa.float64(), safe=False) if floats is None else floats)
    if not (np.abs(values) < 2.0**63).all() or (values != np.round(values)).any():
        return values
    if np.abs(values).max() < 2**53:
        return values.astype(np.int64)
    try:
        # Past 2^53 a float has already lost digits.
        return np.asarray(cells.cast(pa.int64()))
    except pa.ArrowInvalid:
        return values
