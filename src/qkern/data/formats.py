"""Hand each format but delimited text to the library that reads it."""

import io
import re
import zipfile
from collections.abc import Iterator, Sequence
from typing import IO, Any

import numpy as np
import pyarrow as pa

from qkern.data.grid import Grid, check_size
from qkern.data.layout import HeaderFinder, Row, find_layout
from qkern.errors import InputError

PART_CELLS = 1_000_000
_PAIR = r"[ \t]+\d+:[-+.\deE]+"
LIBSVM = re.compile(
    rf"(\s*#.*\n)*\s*([-+.\deE]+\s*\n)*[-+.,\deE]+([ \t]+qid:\d+)?{_PAIR}({_PAIR}|[ \t]*[#\n])"
)
_ARFF_TYPE = re.compile(
    r"""^[ \t]*@attribute[ \t]+('.*?'|".*?"|\S+)[ \t]+(?:integer|real|numeric|date)\b.*""",
    re.IGNORECASE | re.MULTILINE,
)


def read_sheet(data: bytes, find_header: HeaderFinder) -> Grid:
    """Return the cells of the one visible sheet that holds a table."""
    import python_calamine as calamine

    def text(cell: object) -> str:
        if isinstance(cell, calamine.CellError):
            return cell.value
        # A workbook stores 1 as 1.0, which is wrong for a name or a category.
        return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell).strip()

    try:
        if data.startswith(b"PK"):
            check_size(sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).filelist))
        book = calamine.load_workbook(io.BytesIO(data))
        sheets = [
            book.get_sheet_by_name(sheet.name, load_merged_cells=False)
            for sheet in book.sheets_metadata
            if sheet.visible == calamine.SheetVisibleEnum.Visible
        ]
    except (calamine.CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"this is not a workbook, or it is damaged ({error}).") from error

    sheets = [sheet for sheet in sheets if sheet.height > 0]
    tables = [sheet for sheet in sheets if min(sheet.height, sheet.width) > 1] or sheets
    if not tables:
        raise InputError("the workbook is empty.")
    if len(tables) > 1:
        names = ", ".join(repr(sheet.name) for sheet in tables)
        raise InputError(f"several sheets hold a table ({names}). Hide or delete all but one.")
    cells: list[list[Any]] = tables[0].to_python(skip_empty_area=False, preserve_errors=True)
    margin = len(cells[0]) - tables[0].width  # empty columns on the left
    rows = [Row(k, list(map(text, row[margin:]))) for k, row in enumerate(cells, start=1)]
    layout = find_layout(rows, find_header, unit="row", separator="")
    return layout.grid(rows[layout.first_row :])


def read_parquet(file: IO[bytes]) -> Iterator[Grid]:
    """Return a Parquet file's columns, without the unnamed index that pandas may add."""
    from pyarrow import parquet

    try:
        source = parquet.ParquetFile(file)
        names, notes = source.schema_arrow.names, source.schema_arrow.pandas_metadata or {}
        kinds = {column["name"]: column["pandas_type"] for column in notes.get("columns", [])}
        # pandas stores an index last, where it would be taken for the label.
        index, first = notes.get("index_columns", []), 1
        order = sorted(range(len(names)), key=lambda i: names[i] not in index)
        order = [i for i in order if not names[i].startswith("__index_level_")]
        for batch in source.iter_batches(1 + PART_CELLS // max(1, len(names))):
            columns = [
                batch[i].dictionary_encode() if kinds.get(names[i]) == "categorical" else batch[i]
                for i in order
            ]
            yield Grid.of(pa.table(columns, [names[i] for i in order]), first)
            first += len(batch)
    except (pa.ArrowException, KeyError, OSError, ValueError) as error:
        raise InputError(f"this is not a Parquet file, or it is damaged ({error}).") from error


def read_numpy(data: bytes) -> pa.Table:
    """Return one array's columns. In an .npz file, any single columns follow by name."""
    try:
        stored = np.load(io.BytesIO(data), allow_pickle=False)
        if isinstance(stored, np.ndarray):
            stored = {"": stored}
        else:
            check_size(sum(part.file_size for part in stored.zip.filelist))
        arrays = {name: np.atleast_1d(stored[name]) for name in stored}
    except (EOFError, MemoryError, OSError, ValueError, zipfile.BadZipFile) as error:
        raise InputError(f"this is not an array of plain values ({error})") from error

    wide = [name for name, array in arrays.items() if array.shape[1:] not in [(), (1,)]]
    is_flat = all(array.ndim <= 2 and array.dtype.kind != "c" for array in arrays.values())
    if not is_flat or len(wide) > 1 or len(set(map(len, arrays.values()))) != 1:
        shapes = ", ".join(f"{name} {array.shape}".strip() for name, array in arrays.items())
        raise InputError(
            f"its arrays ({shapes}) do not make one table. Save one real array of rows and "
            "columns, and beside it any that have one value for each row."
        )
    columns = []
    for name in sorted(arrays, key=lambda name: name not in wide):
        if fields := arrays[name].dtype.names:
            columns += [(field, arrays[name][field]) for field in fields]
        elif name in wide:
            # The columns of an .npy file stay nameless, like those of a table with no header.
            columns += [(f"x{k}" if name else "", row) for k, row in enumerate(arrays[name].T)]
        else:
            columns.append((name, arrays[name].ravel()))
    native = [pa.array(column.astype(column.dtype.newbyteorder("="))) for _, column in columns]
    return pa.table(native, [name for name, _ in columns])


def read_libsvm(text: str, expected: Sequence[str]) -> pa.Table:
    """Return columns that are named by their index, and then the label.

    The format leaves zeros out, so an ``expected`` column that it never mentions is all zeros.
    """
    from sklearn.datasets import load_svmlight_file

    try:
        X, y = load_svmlight_file(io.BytesIO(text.encode()), zero_based=True)
    except (OverflowError, ValueError) as error:
        raise InputError(f"this is not a valid LIBSVM file ({error}).") from error
    wanted = [int(name[1:]) for name in expected if re.fullmatch(r"x\d+", name)]
    # An index of 0 is kept as it is, so that every file of a data set gives the same names.
    first = 0 if 0 in X.indices or 0 in wanted else 1
    indices = range(first, max([X.shape[1] - 1, *wanted]) + 1)
    check_size(8 * len(y) * indices.stop)
    X.resize(len(y), indices.stop)
    columns = X.toarray(order="F").T
    return pa.table({f"x{index}": columns[index] for index in indices} | {"label": y})


def read_arff(text: str) -> pa.Table:
    """Return an ARFF file's attributes as text, the nominal ones dictionary-encoded."""
    import arff

    try:
        # liac-arff truncates 1.5 in an integer attribute and knows no dates, so it gets strings.
        content = arff.load(io.StringIO(_ARFF_TYPE.sub(r"@attribute \1 string", text)))
    except arff.ArffException as error:
        # Its own formatting fails on a value with a percent sign.
        cause = error.message.replace("%d", str(error.line))
        raise InputError(f"this is not valid ARFF. {cause}") from error
    except (ValueError, IndexError) as error:
        raise InputError(f"this is not valid ARFF ({error}).") from error

    columns = {}
    for index, (name, kind) in enumerate(content["attributes"]):
        column = pa.array([row[index] for row in content["data"]], pa.string())
        columns[name] = column.dictionary_encode() if isinstance(kind, list) else column
    return pa.table(columns)
