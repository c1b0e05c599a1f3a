"""Give each column one type: numbers or text."""

import unicodedata
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from qkern.data import numbers
from qkern.data.grid import Grid
from qkern.errors import InputError

GAPS = frozenset(
    ["", "?", "NA", "na", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN", "NULL", "Null", "null"]
)

# Excel, R and pandas each spell these their own way, and a model must know them in any file.
_BOOLEANS = {"true": "True", "false": "False"}
_CODE = "0[0-9]+"  # such as the class "01", which must keep its zero
_FEW_LEVELS = 10
_UNIT = r"[a-zµ%°€$][^\s\d]{0,5}|\p{Zs}[^\s\d]{1,6}"
_AMOUNT = f"-?[<>~≤≥$€£¥]? ?(?:{numbers.NUMBER.pattern})(?:{_UNIT})?"
_MEASUREMENT = rf"{_AMOUNT}-?|[$€£¥]?\({_AMOUNT}\)"  # also with an accountant's signs


Nominal = Callable[[str], bool]
"""Tells by its name whether a column may mix numbers and words, and so be text."""


def none_nominal(name: str) -> bool:
    return False


def type_cells(names: Sequence[str], grid: Grid, nominal: Nominal) -> pd.DataFrame:
    """Turn a grid into a frame."""
    gaps = pa.array(GAPS)
    texts = {
        name: pc.if_else(pc.is_in(cells, gaps), None, cells).combine_chunks()
        for name, cells in zip(_unique(names), grid.cells.columns, strict=True)
    }
    plain = {
        name: floats
        for name, cells in texts.items()
        if (floats := numbers.as_plain(cells)) is not None
        and not (nominal(name) and numbers.matches(cells, _CODE).any())
    }
    written = {
        name
        for name, cells in texts.items()
        if name not in plain and not nominal(name) and _holds_numbers(name, cells, grid)
    }
    numeric = {name: cells for name, cells in texts.items() if name in plain or name in written}
    if written or not grid.point_is_decimal:
        numeric, plain = numbers.standardise(numeric, grid), {}
    return pd.DataFrame(
        {
            name: numbers.parse(numeric[name], plain.get(name))
            if name in numeric
            else _merge_spellings(cells)
            for name, cells in texts.items()
        }
    )


def type_arrow(table: pa.Table, nominal: Nominal = none_nominal) -> pd.DataFrame:
    """Turn a table whose source declares its types into a frame, by the rules for cells."""
    if not table.num_rows or not table.num_columns:
        raise InputError("the table has no rows.")
    names = _unique(table.column_names)
    typed = {}
    texts: dict[str, pa.ChunkedArray] = {}
    declared = set()
    for name, column in zip(names, table.columns, strict=True):
        if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
            typed[name] = numbers.parse(column)
            continue
        if pa.types.is_dictionary(column.type):
            declared.add(name)
        try:
            texts[name] = pc.utf8_trim_whitespace(column.cast(pa.string()))
        except pa.ArrowException as error:
            raise InputError(
                f"column {name!r} holds {column.type}, not numbers or text. Expand or remove it."
            ) from error
    grid = Grid(pa.table(texts), np.arange(1, table.num_rows + 1), unit="data row")
    typed.update(
        type_cells(list(texts), grid, lambda name: name in declared or nominal(name)).items()
    )
    return pd.DataFrame({name: typed[name] for name in names})


def untyped(names: Sequence[str], table: pa.Table) -> pd.DataFrame:
    """Turn a table into a frame of its values as they are."""
    return table.rename_columns(_unique(names)).to_pandas(types_mapper=pd.ArrowDtype)


def _unique(names: Sequence[str]) -> list[str]:
    """Name the nameless by position, and number the repeats."""
    tidy = [_tidy(name) or f"column{index}" for index, name in enumerate(names, start=1)]
    given = set(tidy)
    unique: dict[str, None] = {}
    for name in tidy:
        candidate, repeat = name, 1
        while candidate in unique or (repeat > 1 and candidate in given):
            repeat += 1
            candidate = f"{name}_{repeat}"
        unique[candidate] = None
    return list(unique)


def _holds_numbers(name: str, cells: pa.Array, grid: Grid) -> bool:
    """Tell numbers from text, and refuse numbers that are mixed with stray words or units."""
    is_number = numbers.matches(cells, numbers.NUMBER.pattern)
    is_word = np.asarray(cells.is_valid()) & ~is_number
    if not is_word.any():
        return True

    n_words, n_numbers = is_word.sum(), is_number.sum()
    size = n_words + n_numbers
    if _levels(cells, is_number) > _FEW_LEVELS:
        stray = n_words <= 0.2 * size or _levels(cells, is_word) <= 3
    else:
        # Among a few codes, a frequent word such as "3+" is one more category.
        stray = n_words <= min(n_numbers, max(1, 0.05 * size))
    measured = numbers.matches(cells, _MEASUREMENT)
    if stray or (measured.sum() > 0.8 * size and _levels(cells, measured) > _FEW_LEVELS):
        row = int(is_word.argmax())
        others = f" and {n_words - 1} more like it" if n_words > 1 else ""
        raise InputError(
            f"column {name!r} holds numbers, but {grid.where(row)} has {cells[row].as_py()!r}"
            f"{others}. Write plain numbers and leave unknown ones empty; or, if the column "
            "holds categories, start each with a letter."
        )
    return False


def _levels(cells: pa.Array, mask: np.ndarray) -> int:
    return len(cells.filter(mask).unique())


def _merge_spellings(cells: pa.Array) -> pd.Series:
    """Give one spelling to values that differ in case, spacing, Unicode form or a full stop."""
    encoded = cells.dictionary_encode()
    spellings = [_tidy(value) for value in encoded.dictionary.to_pylist()]
    keys = [unicodedata.normalize("NFKC", text).casefold().removesuffix(".") for text in spellings]
    counts = np.bincount(encoded.indices.drop_null())
    # The commonest comes last, and so wins; of equals, the first in the file does.
    order = np.argsort(-counts, kind="stable")[::-1].tolist()
    commonest = {keys[index]: spellings[index] for index in order} | _BOOLEANS
    merged = pa.array([commonest[key] for key in keys]).take(encoded.indices)
    return pd.Series(merged, dtype="str")


def _tidy(text: str) -> str:
    return unicodedata.normalize("NFC", " ".join(text.split()))
