"""Read numbers as people write them, with either decimal mark and with grouped thousands."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qkern.data.grid import Grid
from qkern.data.spellings import GAPS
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


class Cells:
    """One column of a grid. What is worked out about it is worked out once, and only if needed."""

    def __init__(self, name: str, written: pa.ChunkedArray, grid: Grid):
        self.name, self.grid, self._written = name, grid, written
        self.is_declared = pa.types.is_dictionary(written.type)  # as categories, by the format
        self.is_stored = pa.types.is_integer(written.type) or pa.types.is_floating(written.type)

    @cached_property
    def text(self) -> pa.Array:
        try:
            return _trimmed(self._written)
        except pa.ArrowException as error:
            raise InputError(
                f"column {self.name!r} holds {self._written.type}, not numbers or text. Expand or "
                "remove it."
            ) from error

    @cached_property
    def filled(self) -> pa.Array:
        """The text, with null for each gap."""
        return _without_gaps(self.text)

    @cached_property
    def distinct(self) -> pa.Array:
        """The different texts that are not gaps."""
        cells = self._written if self._written.type == pa.string() else self.text
        return _without_gaps(_trimmed(pa.chunked_array([cells.unique()]))).drop_null().unique()

    @cached_property
    def plain(self) -> np.ndarray | None:
        """The floats, if all the cells are gaps or numbers as a program writes them."""
        if self.is_stored:
            return self._written.to_numpy().astype(float, copy=False)
        floats = _floats(self._written) if pa.types.is_string(self._written.type) else None
        return _floats(self.filled) if floats is None else floats

    @cached_property
    def is_word(self) -> np.ndarray:
        if self.is_stored or self.plain is not None:
            return np.zeros(len(self._written), dtype=bool)
        return np.asarray(self.filled.is_valid()) & ~matches(self.filled, NUMBER.pattern)

    def has(self, mark: str) -> bool:
        if self.is_stored:  # Arrow parses a file's fractions only if they have points.
            return mark == "." and self.grid.separator == "," and self._written.type == pa.float64()
        text = self._written.combine_chunks() if self._written.type == pa.string() else self.text
        # Arrow keeps all the characters in one buffer, which is far quicker to search than cells.
        return mark.encode() in text.buffers()[2].to_pybytes()

    def quote(self, row: int) -> str:
        """A cell and its place, for a message."""
        cell = str(self._written[row].as_py()).strip()
        return f"{cell!r} ({self.grid.where(row)}, column {self.name!r})"

    def first_misfit(self, mark: str) -> str | None:
        """Quote the first cell that is not a number if this is the decimal mark."""
        if self.is_stored or (self.plain is not None and (mark == "." or not self.has("."))):
            return None
        for count in (100, None):  # Such a cell is nearly always among the first hundred.
            cells = _without_gaps(_trimmed(self._written[:count]))
            if (misfits := np.asarray(cells.is_valid()) & ~matches(cells, _PATTERNS[mark])).any():
                return self.quote(int(misfits.argmax()))
        return None

    def numbers(self, mark: str | None) -> np.ndarray:
        """As int64 if they are whole and have no gaps, and otherwise as float64."""
        if self._written.type == pa.int64() and not self._written.null_count:
            return self._written.to_numpy()
        cells, values = self._written, self.plain
        if values is None or (mark == "," and not self.is_stored):
            grouping = "." if mark == "," else ","
            cells = pc.replace_substring_regex(self.filled, f"[{grouping}{_SPACERS}]", "")
            cells = pc.replace_substring(pc.replace_substring(cells, ",", "."), _MINUS, "-")
            values = np.asarray(cells.cast(pa.float64()))
        if not values[0].is_integer() or (values != np.trunc(values)).any():
            return values
        if np.abs(values).max() < 2**53:
            return values.astype(np.int64)
        try:
            return np.asarray(cells.cast(pa.int64()))  # Past 2^53 a float has lost digits.
        except pa.ArrowInvalid:
            return values


def _trimmed(cells: pa.ChunkedArray) -> pa.Array:
    return pc.utf8_trim_whitespace(cells.cast(pa.string())).combine_chunks()


def _without_gaps(text: pa.Array) -> pa.Array:
    return pc.if_else(pc.is_in(text, pa.array(GAPS)), None, text)


def _floats(cells: pa.Array) -> np.ndarray | None:
    try:
        cells[:100].cast(pa.float64())  # Arrow reads on past a failure, and slowly.
        return np.asarray(cells.cast(pa.float64()))
    except pa.ArrowInvalid:
        return None


def decimal_mark(
    numeric: Sequence[Cells], others: Iterable[Cells], known: str | None
) -> str | None:
    """The decimal mark of some columns of numbers. 0.5 and 12,5 prove one, but 1,234 does not.

    If they prove none, it is the ``known`` mark, or else the one that ``others`` prove. It is
    None where there is no mark to be seen.
    """
    mark = _proven_mark(numeric) or known
    mark = mark or _proven_mark([cells for cells in others if not cells.is_word.any()])
    if mark:
        return mark
    for cells in numeric:
        if (cells.plain is None and cells.has(",")) or (
            cells.grid.separator == ";" and cells.has(".")
        ):
            cell = cells.quote(int(matches(cells.filled, ".*[.,].*").argmax()))
            raise InputError(
                f"{cell} could be a fraction or thousands. Save the file with commas between "
                "cells, decimal points and no thousands separators."
            )
    return "." if any(cells.has(".") for cells in numeric) else None


def _proven_mark(columns: Sequence[Cells]) -> str | None:
    def first_misfit(mark: str) -> str | None:
        return next(filter(None, (cells.first_misfit(mark) for cells in columns)), None)

    needs_point, needs_comma = first_misfit(","), first_misfit(".")
    if needs_point and needs_comma:
        raise InputError(
            f"{needs_point} has a decimal point, but {needs_comma} has a decimal comma. "
            "Use one mark throughout."
        )
    if needs_point:
        return "."
    return "," if needs_comma else None
