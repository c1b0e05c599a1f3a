"""Split delimited text into cells."""

import re
import tempfile
from collections import Counter
from itertools import repeat
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qkern.data.formats import check_size
from qkern.data.grid import Grid
from qkern.errors import InputError

_SEPARATORS = "\t;|,"  # A tie goes to the first, since commas also occur within numbers.
_SAMPLE_LINES = 200
_SPACED_NUMBERS = re.compile(r"\s*[-+.\deE]+ +[-+.\d]")
_QUOTED = re.compile(r'"[^"]*"')
_OFFLINE: dict = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}

# The null string is one that `decode` never lets through, so null can only mean padding.
_QUERY = """
    FROM read_csv($path, columns = $columns, sep = $separator, quote = '"', escape = '"',
        auto_detect = false, header = false, null_padding = true, nullstr = '\x01',
        parallel = false)
"""


def split_cells(text: str) -> Grid:
    """Split text into a grid that accounts for every line, titles and ragged lines included."""
    # DuckDB skips an empty line but keeps a blank one, and line numbers must stay true.
    lines = [line or " " for line in text.removesuffix("\n").split("\n")]
    separator = _separator(lines[:_SAMPLE_LINES])
    width = 1 + max(map(str.count, lines, repeat(separator)))
    if width == 1 and _SPACED_NUMBERS.match(lines[-1]):
        raise InputError("its cells are separated by spaces. Save it with commas or tabs.")
    check_size(width * len(lines))
    cells = _read_csv("\n".join(lines) + "\n", separator, width)
    positions = _line_numbers(cells, lines)
    stripped = pa.table(list(map(pc.utf8_trim_whitespace, cells.columns)), cells.column_names)
    return Grid(stripped, positions, unit="line", point_is_decimal=separator != ";")


def _separator(lines: list[str]) -> str:
    """Return the separator that splits the most lines into the same number of fields.

    DuckDB's sniffer prefers the split with the most fields, so it cuts `1,5;2,5` at the commas,
    and it drops whatever stands above a line that is too long.
    """
    lines = _QUOTED.sub("", "\n".join(lines)).split("\n")

    def agreement(separator: str) -> int:
        counts = Counter(line.count(separator) for line in lines if separator in line)
        return max(counts.values(), default=0)

    return max(_SEPARATORS, key=agreement)


def _read_csv(text: str, separator: str, width: int) -> pa.Table:
    import duckdb

    # DuckDB reads a copy, as it would take the user's file name for a glob or a URL.
    with tempfile.TemporaryDirectory() as folder, duckdb.connect(config=_OFFLINE) as database:
        path = Path(folder, "table.csv")
        path.write_bytes(text.encode())
        columns = {str(index): "VARCHAR" for index in range(width)}
        parameters = {"path": str(path), "columns": columns, "separator": separator}
        try:
            return pa.table(database.sql(_QUERY, params=parameters))
        except (duckdb.Error, OSError) as error:
            if found := re.search(r"Line: (\d+).*unterminated quote", str(error), re.DOTALL):
                raise _open_quote(int(found[1])) from error
            raise InputError(f"this is not a table ({str(error).splitlines()[0]}).") from error


def _line_numbers(cells: pa.Table, lines: list[str]) -> np.ndarray:
    """Return the line on which each row starts, given that a quoted cell can span lines."""
    spans = np.ones(len(cells), dtype=np.int64)
    if len(cells) != len(lines):
        for column in cells.columns:
            spans += pc.count_substring(column, "\n").fill_null(0).to_numpy()
    # DuckDB stops without an error at a quote that is still open at the end of the file.
    if spans.sum() != len(lines):
        odd = (number for number, line in enumerate(lines, start=1) if line.count('"') % 2)
        raise _open_quote(max(odd, default=len(lines)))
    return np.cumsum(spans) - spans + 1


def _open_quote(line: int) -> InputError:
    return InputError(
        f'line {line} opens a quote (") that does not close at the end of its cell. '
        "Close it or remove it."
    )
