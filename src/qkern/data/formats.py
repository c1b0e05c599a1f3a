"""Hand each file format to the library that reads it."""

import io
import json
import re
import zipfile

import numpy as np
import pyarrow as pa

from qkern.data.grid import Grid
from qkern.errors import InputError

MAX_BYTES = 200_000_000

# Likeliest first. A table has too few words for charset-normalizer to rank its matches by language.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "cp1251", "cp932", "utf_16_le"]
_CONTROL_CHARACTERS = "".join(map(chr, [*range(1, 9), *range(14, 26)]))
_ARFF_TYPE = re.compile(
    r"""^[ \t]*@attribute[ \t]+('.*?'|".*?"|\S+)[ \t]+(?:integer|real|numeric|date)\b.*""",
    re.IGNORECASE | re.MULTILINE,
)


def check_size(n_bytes: int) -> None:
    """Refuse a table past the size limit."""
    if n_bytes > MAX_BYTES:
        raise InputError(
            f"the table is over the limit of {MAX_BYTES // 10**6} MB, uncompressed. "
            "Save a sample of its rows."
        )


def decode(data: bytes) -> str:
    """Return a file's text, with "\\n" line ends."""
    import charset_normalizer

    found = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=0.5)
    match = next((m for name in _ENCODINGS for m in found if name in m.could_be_from_charset), None)
    text = str(match)
    if match is None or any(character in text for character in _CONTROL_CHARACTERS):
        raise InputError(
            "this is not a text file. Save the table as CSV (UTF-8), or give it the extension "
            "of its format, such as .xlsx or .parquet."
        )
    if re.match(r'\s*(\[?\s*\{\s*"|<[?!]|<html)', text):
        raise InputError("this is JSON, XML or a web page. Save the table as CSV.")
    return text.replace("\0", "").replace("\r\n", "\n").replace("\r", "\n")


def read_sheet(data: bytes) -> Grid:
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
    rows = tables[0].to_python(skip_empty_area=False, preserve_errors=True)
    columns = {str(i): list(map(text, cells)) for i, cells in enumerate(zip(*rows, strict=True))}
    return Grid(pa.table(columns), np.arange(1, len(rows) + 1))


def read_parquet(data: bytes) -> pa.Table:
    """Return a Parquet file's columns, without the unnamed index that pandas may add."""
    from pyarrow import parquet

    try:
        file = parquet.ParquetFile(pa.BufferReader(data))
        layout = file.metadata
        stored = sum(layout.row_group(i).total_byte_size for i in range(layout.num_row_groups))
        check_size(max(stored, 8 * layout.num_rows * layout.num_columns))
        table = file.read()
        index = (table.schema.pandas_metadata or {}).get("index_columns", [])
    except (pa.ArrowException, OSError, UnicodeDecodeError, json.JSONDecodeError) as error:
        raise InputError(f"this is not a Parquet file, or it is damaged ({error}).") from error

    # pandas stores an index last, where it would be taken for the label.
    names = table.column_names
    order = sorted(range(len(names)), key=lambda i: names[i] not in index)
    return table.select([i for i in order if not names[i].startswith("__index_level_")])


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
