"""Split delimited text into cells, a part at a time."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple, TextIO

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from qkern.data.grid import Grid
from qkern.data.layout import TOP_ROWS, HeaderFinder, Layout, Row, find_layout
from qkern.errors import InputError

PART_CHARACTERS = 8_000_000
_SEPARATORS = "\t;|,"  # A tie goes to the first, since commas also occur within numbers.
_QUOTED = re.compile(r'"[^"]*"')
_SINGLY_QUOTED = re.compile(r"'(?<![^,;|\t \n]')[^'\n]*'(?![^,;|\t \n])")
_NUMBER = r"[-+.\deE?]+(,\d+)?"
# A line that starts with two numbers, but not with one number that has spaces in its thousands.
_SPACED_NUMBERS = re.compile(
    rf"(?![1-9]\d{{0,2}}( \d{{3}})+\b){_NUMBER} +(?!\d{{3}}$){_NUMBER}($| +[-+.\d?]| [^,;|\t]*$)"
)


class _Marks(NamedTuple):
    separator: str
    quote: str


def split_text(
    file: TextIO, find_header: HeaderFinder, as_text: Sequence[str] | None = None
) -> Iterator[Grid]:
    """The rows below the header, empty ones included, but not the blank lines at the end.

    If ``as_text`` lists the columns that are needed as text, all the rows may come at once, with
    the other columns parsed as numbers.
    """
    top = list(io.StringIO(_past_blank_lines(_read_top(file), file)))
    marks = _find_marks(top)
    if marks.separator == " ":
        top = _without_comments(top)
    rows, lines = _split_rows(top, file, marks, lines_before=0)
    layout = find_layout(rows, find_header, unit="line", separator=marks.separator)
    if as_text is not None and marks == (",", '"') and len(rows) > layout.first_row:
        above = top[: rows[layout.first_row].number - 1]
        if (grid := _split_numbers(file, above, layout, as_text)) is not None:
            yield grid
            return
    waiting = [layout.grid(rows[layout.first_row :])]
    while text := _past_blank_lines(file.read(PART_CHARACTERS) + file.readline(), file):
        if (grid := _split_regular(text, marks, layout, lines)) is not None:
            lines += len(grid.cells)
        else:
            rows, lines = _split_rows(list(io.StringIO(text)), file, marks, lines)
            grid = layout.grid(rows)
        yield waiting.pop().followed_by(grid) if waiting else grid
    yield from waiting


def _read_top(file: TextIO) -> str:
    """The lines that show the layout. Once long ones outnumber any titles, a few are enough."""
    lines, lead = [], 0
    for line in islice(file, TOP_ROWS):
        lines.append(line)
        lead += 1 if len(line) > 500 else -1
        if lead > 10:
            break
    return "".join(lines)


def _past_blank_lines(text: str, file: TextIO) -> str:
    """Read on to a line that is not blank. If the file ends first, leave those lines out."""
    lines = [text]
    while not lines[-1][lines[-1].rfind("\n", 0, -1) + 1 :].strip("\n "):
        if not (line := file.readline()):
            return text.rstrip("\n ")
        lines.append(line)
    return "".join(lines)


def _find_marks(top: list[str]) -> _Marks:
    lines = [line.strip("\n ") for line in top if line.strip()]
    if re.match(r'\s*(\[?\s*\{\s*"|<[?!]|<html)', "".join(lines[:3])):
        raise InputError("this is JSON, XML or a web page. Save the table as CSV.")
    text = "\n".join(lines)
    # A pair of single quotes that holds the separator would otherwise count as two cells.
    in_single = len(_SINGLY_QUOTED.findall(_QUOTED.sub("", text))) > len(_QUOTED.findall(text))
    lines = (_SINGLY_QUOTED if in_single else _QUOTED).sub("", text).split("\n")
    if not any(lines) and re.search(f"[{_SEPARATORS}]", text):
        raise InputError(
            "each whole row stands in quotes, as Excel saves a table that it opened into one "
            "column. Split the column there (Data, Text to Columns), and save it again."
        )

    def agreement(separator: str) -> int:
        counts = Counter(line.count(separator) for line in lines if separator in line)
        return max(counts.values(), default=0)

    separator, below_titles = max(_SEPARATORS, key=agreement), lines[len(lines) // 2 :]
    if all(" " in line for line in below_titles) and (
        not any(separator in line for line in below_titles)
        or all(map(_SPACED_NUMBERS.match, below_titles))
    ):
        separator = " "
    return _Marks(separator, "'" if in_single else '"')


def _without_comments(top: list[str]) -> list[str]:
    """Blank the comments above the rows, but keep the last if it has a word for each column.

    That one is a header, which NumPy writes after "# ".
    """
    rows = [line for line in top if line.strip() and not line.startswith("#")]
    if not rows:
        return []
    start = top.index(rows[0])
    comments = [line.lstrip("# ") for line in top[:start]]
    if comments and len(comments[-1].split()) == len(rows[0].split()):
        return ["\n"] * (start - 1) + comments[-1:] + top[start:]
    return ["\n"] * start + top[start:]


def _split_rows(
    lines: list[str], rest: TextIO, marks: _Marks, lines_before: int
) -> tuple[list[Row], int]:
    """The rows that start in these lines, of any width, and the number of their last line."""
    source: Iterable[str] = chain(lines, rest)
    if marks.separator == " ":
        source = (" ".join(line.split()) for line in source)
    # The csv module would take spaces after a closing quote for a fault.
    after_quote = re.compile(rf"(?<={marks.quote}) +(?=[{_SEPARATORS}\n])")
    reader = csv.reader(
        (after_quote.sub("", line) if marks.quote + " " in line else line for line in source),
        delimiter=marks.separator,
        quotechar=marks.quote,
        skipinitialspace=True,
        strict=True,
    )
    rows = []
    while reader.line_num < len(lines):
        number = lines_before + reader.line_num + 1
        try:
            rows.append(Row(number, next(reader)))
        except csv.Error as error:
            raise InputError(
                f"line {number} opens a quote ({marks.quote}) that does not close at the end of "
                "its cell. Close it or remove it."
            ) from error
    return rows, lines_before + reader.line_num


def _split_regular(text: str, marks: _Marks, layout: Layout, lines_before: int) -> Grid | None:
    """Split lines of one width that have no quotes, ten times as fast as `_split_rows` does."""
    if marks.quote in text or (marks.separator == " " and re.search(r"\t|  |(?m:^ | $)", text)):
        return None
    return _split_with_arrow(text.encode(), layout, lines_before, range(len(layout.names)))


def _split_numbers(
    file: TextIO, above: list[str], layout: Layout, as_text: Sequence[str]
) -> Grid | None:
    """Split a whole file and parse its numbers at once, twice as fast as `_split_regular` does.

    This needs commas between the cells and no quotes, which leave the decimal mark in no doubt.
    """
    if not file.encoding.startswith("utf-8") or not set(as_text) <= set(layout.names):
        return None
    place = file.buffer.tell()
    file.buffer.seek(0)
    data = file.buffer.read()
    file.buffer.seek(place)
    # Arrow would take a code such as 0x1F for a number.
    if data.rfind(b'"') >= len("".join(above)) or b"0x" in data[:place].lower():
        return None
    # The first column may be an index, and the label is the last that has no other use.
    texts = [0, *range(max(0, layout.least_cells - 1 - len(as_text)), len(layout.names))]
    texts += [index for index, name in enumerate(layout.names) if name in as_text]
    return _split_with_arrow(data, layout, len(above), texts, skipped=len(above))


def _split_with_arrow(
    data: bytes, layout: Layout, lines_before: int, texts: Iterable[int], skipped: int = 0
) -> Grid | None:
    """Columns other than the ``texts`` come as numbers if every cell is one."""
    codes = np.frombuffer(data, np.uint8)
    layout.check_rows(max(int(np.count_nonzero(codes == end)) for end in b"\n\r"))
    names = [str(index) for index in range(len(layout.names))]
    try:
        cells = arrow_csv.read_csv(
            pa.BufferReader(data),
            arrow_csv.ReadOptions(column_names=names, skip_rows=skipped, block_size=2_000_000),
            arrow_csv.ParseOptions(
                delimiter=layout.separator, quote_char=False, ignore_empty_lines=False
            ),
            arrow_csv.ConvertOptions(
                column_types={names[index]: pa.string() for index in texts}, null_values=[]
            ),
        )
    except pa.ArrowInvalid:
        return None
    if not set(cells.schema.types) <= {pa.string(), pa.int64(), pa.float64()}:
        return None
    positions = lines_before + 1 + np.arange(len(cells))
    return Grid(cells.rename_columns(layout.names), positions, layout.unit, layout.separator)
