"""Resolve the DATA argument of a command to a named table."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd
import pyarrow as pa

from qkern.data.cells import Nominal, none_nominal, type_arrow
from qkern.data.parts import read_parts
from qkern.data.reading import read_table
from qkern.errors import InputError

BUILT_IN = {"breast-cancer": "diagnosis", "iris": "species", "wine": "cultivar"}
"""The data sets that scikit-learn ships, each with the name of its label column."""


def load_table(
    source: str,
    expected: Sequence[str] = (),
    nominal: Nominal = none_nominal,
    verbatim: bool = False,
) -> tuple[str, pd.DataFrame]:
    """Return a short name that is safe for a folder, and the table.

    `source` is a file, a key of `BUILT_IN` or ``openml:ID``. The rest is as in
    `qkern.data.reading.read_table`.

    >>> name, table = load_table("iris")
    >>> name, table.shape
    ('iris', (150, 5))
    """
    if source.lower().startswith("openml:"):
        return _load_openml(source)
    path = Path(source)
    # A folder does not hide a built-in name, since a study's folder is named after its data.
    if source in BUILT_IN and not path.is_file():
        return source, _load_built_in(source)
    if re.fullmatch(r"[\w-]{0,40}", source) and not (source and path.exists()):
        raise InputError(
            f"{source!r} is neither a file nor a built-in data set ({', '.join(BUILT_IN)})."
        )
    if re.match(r"\w+://", source):
        raise InputError(f"{source}: qkern does not read URLs. Download the file first.")
    stem = Path(re.sub(r"(?i)\.gz$", "", path.name)).stem
    name = re.sub(r"[^\w.-]+", "_", stem)[:60].strip("._-") or "table"
    return name, read_table(path, expected, nominal, verbatim)


def load_parts(
    source: str, expected: Sequence[str], nominal: Nominal = none_nominal, verbatim: bool = False
) -> Iterator[pd.DataFrame]:
    """The table of `load_table`, in parts if it is a long file."""
    if Path(source).is_file():
        return read_parts(Path(source), expected, nominal, verbatim)
    return iter([load_table(source, expected, nominal, verbatim)[1]])


def _load_built_in(name: str) -> pd.DataFrame:
    from sklearn import datasets

    bunch = getattr(datasets, f"load_{name.replace('-', '_')}")(as_frame=True)
    return _typed(bunch.data.assign(**{BUILT_IN[name]: bunch.target_names[bunch.target]}))


def _load_openml(source: str) -> tuple[str, pd.DataFrame]:
    found = re.fullmatch(r"(?i)openml:\s*([0-9]{1,9})", source)
    if not found:
        raise InputError(f"{source}: give the data set's number, as in openml:37.")
    from sklearn.datasets import fetch_openml

    data_id = int(found[1])
    try:
        bunch = fetch_openml(data_id=data_id, as_frame=True)
    except Exception as error:  # HTTP, JSON, gzip and ARFF failures share no narrower base.
        raise InputError(
            f"{source}: OpenML did not deliver the data set ({error}). Check the number and the "
            "connection, or download the file and give its path."
        ) from error
    features = [name for name in bunch.frame.columns if name not in bunch.target_names]
    try:
        return f"openml-{data_id}", _typed(bunch.frame[[*features, *bunch.target_names]])
    except InputError as error:
        raise InputError(f"{source}: {error}") from error


def _typed(frame: pd.DataFrame) -> pd.DataFrame:
    """Type a published table, taking its text as meant: the user has no file to correct."""
    texts = frame.select_dtypes(exclude=["number", "bool"]).columns
    frame = frame.astype(dict.fromkeys(texts, "category"))
    return type_arrow(pa.Table.from_pandas(frame, preserve_index=False))
