"""Read a long table a part at a time, so that memory does not grow with its rows."""

import gzip
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from io import BufferedReader
from itertools import islice
from pathlib import Path

import pandas as pd
import pyarrow as pa

from qkern.data.cells import Nominal
from qkern.data.formats import check_size
from qkern.data.layout import Part
from qkern.data.reading import EMPTY_ROWS, format_of, from_arrow, parse_bytes, read_table
from qkern.errors import InputError

PART_BYTES = 8_000_000
_PART_CELLS = 1_000_000
_HEAD_LINES = 200
_BLANK = b",;|\t\r\n "
# Only a quote at the start of a cell opens one. The group is empty if it never closes.
_QUOTED_CELL = re.compile(rb'(?<![^,;|\t\n])"[^"]*+(?:""[^"]*+)*+("?)')

_Parser = Callable[..., pd.DataFrame]


def read_parts(
    path: Path, expected: Sequence[str], nominal: Nominal, verbatim: bool
) -> Iterator[pd.DataFrame]:
    """As `read_table`. Parquet and delimited text, but for UTF-16, may be of any length."""
    kind, is_packed = format_of(path), path.suffix.lower() == ".gz"
    parse = partial(parse_bytes, kind=kind, expected=expected, nominal=nominal, verbatim=verbatim)
    try:
        if kind == "parquet" and not is_packed and path.is_file():
            yield from _parquet_parts(path, nominal, verbatim)
            return
        if kind == "text" and path.is_file():
            with gzip.open(path) if is_packed else path.open("rb") as file:
                start = file.read(PART_BYTES)
                if len(start) == PART_BYTES and b"\n" in start and b"\0" not in start:
                    file.seek(0)
                    yield from _text_parts(file, parse)
                    return
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except (EOFError, OSError, zlib.error, pa.ArrowException) as error:
        raise InputError(f"{path}: the file is damaged, or cannot be read ({error}).") from error
    yield read_table(path, expected, nominal, verbatim)


def _parquet_parts(path: Path, nominal: Nominal, verbatim: bool) -> Iterator[pd.DataFrame]:
    from pyarrow.parquet import ParquetFile

    with ParquetFile(path) as file:
        rows, columns = file.metadata.num_rows, max(1, file.metadata.num_columns)
        if rows * columns <= _PART_CELLS:
            yield parse_bytes(path.read_bytes(), "parquet", (), nominal, verbatim)
            return
        for batch in file.iter_batches(max(1, _PART_CELLS // columns)):
            yield from_arrow(pa.Table.from_batches([batch]), nominal, verbatim)


def _text_parts(file: BufferedReader | gzip.GzipFile, parse: _Parser) -> Iterator[pd.DataFrame]:
    """Each part is read below the file's first lines, which give it their header and spellings."""
    head = _whole_rows(file, b"".join(islice(file, _HEAD_LINES)))
    known = parse(head, verbatim=True, part=Part(is_last=False))
    repeated = empty = lines = 0
    while True:
        body = _whole_rows(file, file.read(PART_BYTES) + file.readline(PART_BYTES))
        following = file.peek(1)
        try:
            table = parse(head + body, part=Part(is_last=not following))
        except InputError as error:
            raise InputError(_renumbered(str(error), lines)) from error
        if len(rows := table.iloc[repeated:].reset_index(drop=True)):
            rows.attrs[EMPTY_ROWS] = table.attrs[EMPTY_ROWS] - empty
            yield rows
        if not following:
            return
        repeated, empty, lines = len(known), known.attrs[EMPTY_ROWS], lines + body.count(b"\n")


def _whole_rows(file: BufferedReader | gzip.GzipFile, data: bytes) -> bytes:
    """Read on to the end of a row that is not empty, and so past any quoted cell that is open."""
    lines, is_open = [data], _ends_open(data)
    size, last = len(data), data[data.rfind(b"\n", 0, -1) + 1 :]
    while (is_open or not last.strip(_BLANK)) and (last := file.readline(PART_BYTES)):
        is_open = _ends_open(b'"' * is_open + last)
        lines.append(last)
        check_size(size := size + len(last))
    return b"".join(lines)


def _ends_open(data: bytes) -> bool:
    return not all(_QUOTED_CELL.findall(data)[-1:])


def _renumbered(message: str, skipped: int) -> str:
    def moved(found: re.Match[str]) -> str:
        return f"line {int(found[1]) + skipped * (int(found[1]) > _HEAD_LINES)}"

    return re.sub(r"\bline (\d+)", moved, message)
