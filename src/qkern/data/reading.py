"""Read a file of any format into grids of cells."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qkern.data import formats, grid
from qkern.data.delimited import split_text
from qkern.data.grid import Grid, check_size
from qkern.data.layout import HeaderFinder
from qkern.errors import InputError

_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_BLOCK = 250_000  # bytes of text that are scanned at a time
_GZIP_MAGIC = b"\x1f\x8b"
# Text may be Unicode, or in one of the code pages in which spreadsheets save it.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "big5", "gb18030"]
_ENCODINGS += [f"cp{page}" for page in (932, 949, *range(1250, 1257))]
# Cells of plain ASCII would drown the few letters that tell a table's encoding.
_ASCII_CELLS = re.compile(rb"(?<![^,;\t\n])[\t -~\r\n]*([,;\t\n]|\Z)")
_TOTAL = re.compile(r"((grand )?totals?|sum|mean|average):?", re.IGNORECASE)


def read_parts(
    path: Path, find_header: HeaderFinder, expected: Sequence[str] = (), whole: bool = False
) -> Iterator[Grid]:
    """A file's rows, empty ones included. Text and Parquet come in parts, and so at any length.

    The extension gives the format, and an unknown one means text. Any file may be gzipped. A file
    that is to be held ``whole`` is refused past the size limit. ``expected`` names columns
    that the caller will ask for.
    """
    if path.is_dir():
        raise InputError("this is a folder. Name a file in it.")
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    try:
        with path.open("rb") as stored:
            if whole:
                check_size(path.stat().st_size)
            # A pipe cannot be read twice, so it is held in memory.
            file: Any = stored if stored.seekable() else io.BytesIO(_at_most(stored))
            if stored.peek(2).startswith(_GZIP_MAGIC):
                file = gzip.GzipFile(fileobj=file)
            if suffix in (".parquet", ".pq"):
                yield from formats.read_parquet(file)
            elif suffix in _WORKBOOKS:
                yield formats.read_sheet(_at_most(file), find_header)
            elif suffix in (".npy", ".npz"):
                yield Grid.of(formats.read_numpy(_at_most(file)))
            else:
                yield from _read_text(file, suffix, find_header, expected, whole)
    except FileNotFoundError as error:
        raise InputError("there is no such file.") from error
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"the gzip file is damaged or cut short ({error}).") from error
    except OSError as error:
        raise InputError(f"the file cannot be read ({error.strerror}).") from error
    except UnicodeError as error:
        raise InputError("its text is in more than one encoding. Save it as UTF-8.") from error


def _read_text(
    file: IO[bytes], suffix: str, find_header: HeaderFinder, expected: Sequence[str], whole: bool
) -> Iterator[Grid]:
    import chardet

    sample = _ASCII_CELLS.sub(b"", file.read(10_000) + file.readline(_BLOCK))
    while file.tell() <= grid.MAX_BYTES and (block := file.read(_BLOCK) + file.readline(_BLOCK)):
        if len(sample) < _BLOCK and not block.isascii():
            sample += _ASCII_CELLS.sub(b"", block)
    size = file.tell()
    encoding = chardet.detect(sample, include_encodings=_ENCODINGS)["encoding"]
    if encoding is None:
        raise InputError(
            "this is not a text file. Save the table as CSV (UTF-8), or give it the extension "
            "of its format, such as .xlsx or .parquet."
        )
    file.seek(0)
    with io.TextIOWrapper(file, encoding) as text:
        is_libsvm = formats.LIBSVM.match(text.read(10_000) + "\n")
        text.seek(0)
        if whole or is_libsvm or suffix == ".arff":
            check_size(size)
        if suffix == ".arff":
            yield Grid.of(formats.read_arff(text.read()))
        elif is_libsvm:
            yield Grid.of(formats.read_libsvm(text.read(), () if whole else expected))
        else:
            yield from split_text(text, find_header, expected if whole else None)


def _at_most(file: IO[bytes]) -> bytes:
    data = file.read(grid.MAX_BYTES + 1)
    check_size(len(data))
    return data


def join_parts(parts: Iterator[Grid]) -> Grid:
    """One grid of all the rows that are not empty."""
    grids, size = [], 0
    for part in parts:
        grids.append(part)
        size += part.cells.nbytes if part.separator is None else np.prod(part.cells.shape)
        check_size(size)
    if not grids or not all(grids[0].cells.shape):
        raise InputError("the table has no rows.")
    whole = grids[0].followed_by(*grids[1:])
    if whole.separator is not None and len(empty := empty_rows(whole)):
        rows = np.delete(np.arange(len(whole.cells)), empty)
        return replace(whole, cells=whole.cells.take(rows), positions=whole.positions[rows])
    return whole


def empty_rows(part: Grid) -> np.ndarray:
    rows = np.arange(len(part.cells))
    for column in part.cells.columns:
        if len(rows):
            rows = rows[is_blank(column if len(rows) == len(column) else column.take(rows))]
    return rows


def is_blank(column: pa.ChunkedArray) -> np.ndarray:
    if not pa.types.is_string(column.type):
        return np.zeros(len(column), dtype=bool)
    return np.asarray(pc.equal(pc.utf8_trim_whitespace(column), "").fill_null(True))


def refuse_totals(table: Grid) -> None:
    """Refuse a last row that sums up the others, which would pass for one more case."""
    above, last = table.cells[0][:-1], str(table.cells[0][-1].as_py()).strip()
    if len(above) > 1 and _TOTAL.fullmatch(last) and last not in above.to_pylist():
        raise InputError(f"{table.where(-1)} starts with {last!r}, so it is not a case. Remove it.")
