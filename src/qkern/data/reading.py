"""Read a table from a file, and find its columns by name."""

import difflib
import gzip
import io
import zlib
from collections.abc import Sequence
from pathlib import Path

import pandas as pd
import pyarrow as pa

from qkern.data import formats
from qkern.data.cells import Nominal, none_nominal, type_arrow, type_cells, untyped
from qkern.data.delimited import split_cells
from qkern.data.layout import Part, find_table
from qkern.errors import InputError

EMPTY_ROWS = "empty_rows"

_FORMATS = {".parquet": "parquet", ".pq": "parquet", ".arff": "arff"}
_FORMATS |= dict.fromkeys([".xlsx", ".xlsm", ".xls", ".ods"], "workbook")
_GZIP_MAGIC = b"\x1f\x8b"
_COLUMNS_LISTED = 12


def read_table(
    path: Path,
    expected: Sequence[str] = (),
    nominal: Nominal = none_nominal,
    verbatim: bool = False,
) -> pd.DataFrame:
    """Read a CSV, TSV, Excel, Parquet or ARFF file, which may be gzipped.

    Parameters
    ----------
    path
        The file. Its extension gives the format; an unknown one means delimited text.
    expected
        Names of columns that should be there. They only help to find the header.
    nominal
        Picks the columns that are not needed as numbers. Words among their numbers are no error.
    verbatim
        Leave every cell as it is written, to be copied and not computed on.

    Returns
    -------
    A frame with unique names, in which each column is ``int64`` (whole numbers and no gaps),
    ``float64`` or ``str``. Gaps are NaN. ``attrs[EMPTY_ROWS]`` counts the empty rows that were
    left out between the header and the last row.

    Raises
    ------
    InputError
        If the file cannot be read, or could be read in two ways.
    """
    try:
        return parse_bytes(_read_bytes(path), format_of(path), expected, nominal, verbatim)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def find_column(columns: Sequence[str], name: str) -> str:
    """Return the column called `name`, ignoring case and surrounding space if none is exact."""
    if name in columns:
        return name
    wanted = name.strip().casefold()
    folded = {column: column.strip().casefold() for column in columns}
    matches = [column for column in columns if folded[column] == wanted]
    if len(matches) == 1:
        return matches[0]
    if matches:
        choices = " or ".join(map(repr, matches))
        raise InputError(f"Column {name!r} could mean {choices}. Give the exact name.")

    close = difflib.get_close_matches(wanted, folded.values(), n=1)
    hint = next((f" Did you mean {c!r}?" for c in columns if folded[c] in close), "")
    listed = ", ".join(columns[:_COLUMNS_LISTED])
    if len(columns) > _COLUMNS_LISTED:
        listed += f" and {len(columns) - _COLUMNS_LISTED} more"
    raise InputError(f"There is no column {name!r}.{hint} The columns are {listed}.")


def select_columns(table: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """Return the columns that `find_column` finds, under the given names."""
    return table[[find_column(table.columns, name) for name in names]].set_axis(names, axis=1)


def format_of(path: Path) -> str:
    return _FORMATS.get(Path(path.name.lower().removesuffix(".gz")).suffix, "text")


def from_arrow(table: pa.Table, nominal: Nominal, verbatim: bool) -> pd.DataFrame:
    return untyped(table.column_names, table) if verbatim else type_arrow(table, nominal)


def parse_bytes(
    data: bytes,
    kind: str,
    expected: Sequence[str],
    nominal: Nominal,
    verbatim: bool,
    part: Part | None = None,
) -> pd.DataFrame:
    if kind in ("parquet", "arff"):
        is_arff = kind == "arff"
        table = formats.read_arff(formats.decode(data)) if is_arff else formats.read_parquet(data)
        return from_arrow(table, nominal, verbatim)
    grid = formats.read_sheet(data) if kind == "workbook" else split_cells(formats.decode(data))
    names, body = find_table(grid, expected, part)
    frame = untyped(names, body.cells) if verbatim else type_cells(names, body, nominal)
    frame.attrs[EMPTY_ROWS] = body.empty_rows
    return frame


def _read_bytes(path: Path) -> bytes:
    """Return the file's content, decompressed, without ever holding more than the limit."""
    if path.is_dir():
        raise InputError("this is a folder. Name a file in it.")
    try:
        with path.open("rb") as file:
            formats.check_size(path.stat().st_size)
            data = file.read(formats.MAX_BYTES + 1)
        if data.startswith(_GZIP_MAGIC):
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(formats.MAX_BYTES + 1)
    except FileNotFoundError as error:
        raise InputError("there is no such file.") from error
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"the gzip file is damaged or cut short ({error}).") from error
    except OSError as error:
        raise InputError(f"the file cannot be read ({error.strerror}).") from error
    formats.check_size(len(data))
    if not data:
        raise InputError("the file is empty.")
    return data
