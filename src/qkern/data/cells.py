"""Give each column one type, numbers or categories: by its cells, or as a model learnt it."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from qkern.checks import check_choice
from qkern.data.dates import are_dates, as_days
from qkern.data.grid import Grid
from qkern.data.labels import is_quantity
from qkern.data.numbers import NUMBER, Cells, decimal_mark, matches
from qkern.data.spellings import merge_variations
from qkern.errors import InputError

_CODE = "0[0-9]+"  # A class such as "01" must keep its zero.
_FEW_LEVELS = 10
_MOST_NAMED = 20
_UNIT = r"[a-zµ%°€$][^\s\d]{0,5}|\p{Zs}[^\s\d]{1,6}"
_AMOUNT = f"-?[<>~≤≥$€£¥]? ?(?:{NUMBER.pattern})(?:{_UNIT})?"
_MEASUREMENT = rf"{_AMOUNT}-?|[$€£¥]?\({_AMOUNT}\)"  # with an accountant's signs


class Dialect(NamedTuple):
    """How a model's training file was written, which settles what new rows leave in doubt."""

    separator: str | None = None
    decimal: str | None = None
    #: For a table with no header, the lists of columns that new rows may come with.
    layouts: Sequence[Sequence[str]] = ()

    def decimal_in(self, grid: Grid) -> str | None:
        """A file with another separator was saved by another program, with marks of its own."""
        return self.decimal if grid.separator in (None, self.separator) else None


class Typed(NamedTuple):
    frame: pd.DataFrame  # Declared categories have the type ``category``, and other text is str.
    decimal: str | None
    notes: list[str]


def check_roles(
    roles: Mapping[str, str], choices: Sequence[str] = ("number", "category", "caseless")
) -> None:
    for name, role in roles.items():
        check_choice(f"The role of column {name!r}", role, choices)


def type_cells(
    grid: Grid, roles: Mapping[str, str], keys: Collection[str] = (), unused: Collection[str] = ()
) -> Typed:
    """Decide what each column holds, unless ``roles`` says so.

    ``keys``, such as the label, may mix numbers with words, and keep the difference between 1.1
    and 1.10. ``unused`` columns only help to tell the decimal mark.
    """
    every = _columns(grid)
    columns = {name: cells for name, cells in every.items() if name not in unused}
    dated = {n: _days(cells) for n, cells in columns.items() if roles.get(n) == "number"}
    numeric = {
        name: cells
        for name, cells in columns.items()
        if dated.get(name) is None and _holds_numbers(cells, roles.get(name), is_key=name in keys)
    }
    codes = [every[n] for n in keys if n not in roles and not every[n].is_word.any()]
    others = [every[name] for name in unused]
    mark = decimal_mark([*numeric.values(), *codes], others, known=None)

    typed: dict[str, Any] = {}
    notes: list[str] = []
    for name, cells in columns.items():
        role = roles.get(name, "category" if cells.is_declared else None)
        if name in numeric or role == "number":
            typed[name] = cells.numbers(mark) if name in numeric else dated[name]
        elif _are_numbers(cells, role, notes):
            typed[name] = pd.Categorical(cells.numbers(mark)) if role else cells.numbers(mark)
        elif role == "category":
            typed[name] = cells.filled.dictionary_encode().to_pandas()
        else:
            typed[name] = _merged(cells, caseless=role == "caseless", notes=notes)
    return Typed(pd.DataFrame(typed), mark, notes)


def read_numbers(grid: Grid, names: Collection[str], known: str | None) -> Typed:
    """Read the columns of new rows that a model takes as numbers.

    The other columns help to tell the decimal mark, if it is not ``known``.
    """
    columns = _columns(grid)
    dated = {name: _days(columns[name]) for name in names}
    numeric = [columns.pop(name) for name in names if dated[name] is None]
    for cells in numeric:
        _holds_numbers(cells, "number", is_key=False)
    mark = decimal_mark(numeric, columns.values(), known)
    frame = pd.DataFrame(dated | {cells.name: cells.numbers(mark) for cells in numeric})
    return Typed(frame, mark, [])


def read_numeric_text(grid: Grid, roles: Mapping[str, str]) -> Typed:
    """The columns of text from Python that spell numbers, and lose nothing as numbers."""
    names = [
        name
        for name, cells in _columns(grid).items()
        if name in roles or (_holds_numbers(cells, None, is_key=False) and _joined(cells).empty)
    ]
    return read_numbers(grid, names, known=None)


def _columns(grid: Grid) -> dict[str, Cells]:
    pairs = zip(grid.cells.column_names, grid.cells.columns, strict=True)
    return {name: Cells(name, column, grid) for name, column in pairs}


def _days(cells: Cells) -> np.ndarray | None:
    if cells.plain is None and are_dates(cells.filled.drop_null()[:100].to_pylist()):
        return as_days(cells.name, cells.filled.to_pandas())
    return None


def _holds_numbers(cells: Cells, role: str | None, is_key: bool) -> bool:
    """Tell numbers from text, and refuse numbers that are mixed with stray words or units."""
    if role != "number" and (role or is_key or cells.is_declared):
        return False
    if not cells.is_word.any():
        return True
    if role != "number" and not _has_stray_words(cells):
        return False
    row, others = int(cells.is_word.argmax()), int(cells.is_word.sum()) - 1
    found = f"{cells.grid.where(row)} has {cells.text[row].as_py()!r}"
    if others:
        found += f" and {others:,} more like it"
    advice = "Write plain numbers, and leave unknown ones empty."
    if role == "number":
        raise InputError(f"column {cells.name!r} should hold numbers, but {found}. {advice}")
    raise InputError(
        f"column {cells.name!r} holds numbers, but {found}. {advice} If the column holds "
        f"categories, add --role {cells.name}=category."
    )


def _has_stray_words(cells: Cells) -> bool:
    def levels(mask: np.ndarray) -> int:
        return len(cells.filled.filter(mask).unique())

    is_number = np.asarray(cells.filled.is_valid()) & ~cells.is_word
    n_words, n_numbers = cells.is_word.sum(), is_number.sum()
    size = n_words + n_numbers
    if levels(is_number) > _FEW_LEVELS:
        stray = n_words <= 0.2 * size or levels(cells.is_word) <= 3
    else:
        # Among a few codes, a frequent word such as "3+" is one more category.
        stray = n_words <= min(n_numbers, max(1, 0.05 * size))
    measured = matches(cells.filled, _MEASUREMENT)
    return stray or (measured.sum() > 0.8 * size and levels(measured) > _FEW_LEVELS)


def _are_numbers(cells: Cells, role: str | None, notes: list[str]) -> bool:
    """Whether a label, or a column of categories, holds numbers whose spelling means nothing."""
    if role is None and cells.plain is not None:
        first = cells.plain[:200].tolist()
        if is_quantity([value for value in first if value % 1 > 0]):
            return True
    if role is not None:
        return bool(matches(cells.distinct, "0|-?[1-9][0-9]{0,14}").all())
    if cells.is_word.any() or matches(cells.distinct, _CODE).any():
        return False
    joined = _joined(cells)
    codes = joined.index[joined % 1 != 0]  # In a file, 1 and 1.0 are plainly one class.
    if len(codes):
        notes.append(
            f"In {cells.name!r}, {codes[0]!r} and {codes[1]!r} were kept apart. If they are one "
            f"number, add --role {cells.name}=number."
        )
    return codes.empty


def _joined(cells: Cells) -> pd.Series:
    """Find codes, such as 1.1 and 1.10, that would merge as numbers. A quantity has no codes."""
    texts = pd.Index(cells.distinct[:1000].to_pylist(), dtype=str)
    values = pd.Series(pd.to_numeric(texts.str.replace(",", "."), errors="coerce"), texts).dropna()
    if is_quantity(values):
        return values.iloc[:0]
    return values[values.duplicated(keep=False)].sort_values()


def _merged(cells: Cells, caseless: bool, notes: list[str]) -> pd.Series:
    encoded = cells.filled.dictionary_encode()
    texts = encoded.dictionary.to_pylist()
    counts = dict(zip(texts, np.bincount(encoded.indices.drop_null()).tolist(), strict=True))
    merged = merge_variations(cells.name, counts, caseless)
    spellings = Counter(merged.values())
    named = [
        f"{t!r} as {merged[t]!r}" for t in texts if t != merged[t] and spellings[merged[t]] > 1
    ]
    if named:
        more = f" and {len(named) - _MOST_NAMED:,} more" if len(named) > _MOST_NAMED else ""
        notes.append(
            f"In {cells.name!r}, typing variations were merged: {', '.join(named[:_MOST_NAMED])}"
            f"{more}. To keep them apart, add --role {cells.name}=category."
        )
    return pa.array([merged[text] for text in texts], pa.string()).take(encoded.indices).to_pandas()
