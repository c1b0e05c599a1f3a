"""From a command's DATA and column options to labelled rows."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from qkern.data.examples import Examples
from qkern.data.reading import find_column
from qkern.datasets import load_table
from qkern.errors import InputError


@dataclass(frozen=True)
class Source:
    """A file or named data set. The label defaults to the last column with no other use."""

    data: str
    label: str | None
    drop: Sequence[str]
    group: str | None

    def read(self) -> tuple[str, Examples]:
        """A short name for the data, and its rows."""
        named = [column for column in (self.label, self.group, *self.drop) if column is not None]
        folded = {column.strip().casefold() for column in named}
        name, table = load_table(self.data, named, lambda column: column.casefold() in folded)
        with blaming(self.data):
            group = None if self.group is None else find_column(table.columns, self.group)
            aside = {group, *(find_column(table.columns, column) for column in self.drop)}
            rest = [column for column in table if column not in aside]
            if len(rest) < 2:
                raise InputError("It needs a column of labels and at least one of features.")
            label = rest[-1] if self.label is None else find_column(table.columns, self.label)
            if label in aside:
                raise InputError(f"Column {label!r} is the label, so it cannot have another use.")
            rest.remove(label)
            return name, Examples.of(table[rest], table[label], group and table[group])


@contextmanager
def blaming(data: str) -> Iterator[None]:
    """Put the name of the data before any complaint."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{data}: {error}") from error
