"""Resolve the DATA argument of a command to a named table."""

import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from qkern.data.grid import Grid, check_size
from qkern.data.layout import HeaderFinder
from qkern.data.reading import read_parts
from qkern.errors import InputError

#: scikit-learn's data sets, each with a name for its label column.
_SHIPPED = {"breast-cancer": "diagnosis", "iris": "species", "wine": "cultivar"}
BUILT_IN = ("ad-hoc", *_SHIPPED)


def short_name(source: str) -> str:
    """A name for the data that is safe for a folder.

    >>> short_name("trials/Spring 2024.csv.gz"), short_name("openml:37")
    ('Spring_2024', 'openml-37')
    """
    stem = re.sub(r"(?<=.)\.[^.]+$", "", re.sub(r"(?i)\.gz$", "", Path(source).name))
    return re.sub(r"[^\w.-]+", "_", re.sub(r":\s*", "-", stem))[:60].strip("._-") or "table"


def load_parts(
    source: str, find_header: HeaderFinder, expected: Sequence[str] = (), whole: bool = False
) -> Iterator[Grid]:
    """The rows of a file, a name in `BUILT_IN` or ``openml:ID``, as `read_parts` gives a file's."""
    if source.lower().startswith("openml:"):
        return iter([_load_openml(source)])
    path = Path(source)
    # A folder does not hide a built-in name, since a study's folder is named after its data.
    if source in BUILT_IN and not path.is_file():
        return iter([_load_shipped(source) if source in _SHIPPED else _generate_ad_hoc()])
    if re.fullmatch(r"[\w-]{0,40}", source) and not (source and path.exists()):
        raise InputError(f"this is neither a file nor a built-in data set ({', '.join(BUILT_IN)}).")
    if re.match(r"\w+://", source):
        raise InputError("qkern does not read URLs. Download the file first.")
    return read_parts(path, find_header, expected, whole)


def _load_shipped(name: str) -> Grid:
    from sklearn import datasets

    bunch = getattr(datasets, f"load_{name.replace('-', '_')}")(as_frame=True)
    return _as_grid(bunch.data.assign(**{_SHIPPED[name]: bunch.target_names[bunch.target]}))


def _generate_ad_hoc() -> Grid:
    from qkern.datasets.synthetic import make_ad_hoc

    X, y = make_ad_hoc(n_samples=300, n_features=3, random_state=0)
    frame = pd.DataFrame(X, columns=["x1", "x2", "x3"])
    frame["parity"] = np.where(y > 0, "even", "odd")
    caveat = (
        "This data set is synthetic. Its labels come from the ZZ map's own circuit, so it is made "
        "to suit a quantum kernel, and a win on it says nothing about real data."
    )
    return replace(_as_grid(frame), caveats=(caveat,))


def _load_openml(source: str) -> Grid:
    found = re.fullmatch(r"(?i)openml:\s*([0-9]{1,9})", source)
    if not found:
        raise InputError("give the data set's number, as in openml:37.")
    from sklearn.datasets import fetch_openml

    try:
        # The user chose this version, so a warning that a newer one exists is of no use.
        with warnings.catch_warnings(action="ignore"):
            # The pandas parser fails on quotes and escapes that OpenML's files have.
            bunch = fetch_openml(data_id=int(found[1]), as_frame="auto", parser="liac-arff")
    except OSError as error:
        raise InputError(
            f"OpenML did not deliver the data set ({error}). Check the number and the connection, "
            "or download the file and give its path."
        ) from error
    except Exception as error:  # JSON, gzip and ARFF failures share no narrower base.
        raise InputError(f"scikit-learn cannot load this data set: {error}") from error
    targets = tuple(bunch.target_names)
    if (frame := bunch.frame) is None:  # Sparse data come without a frame.
        check_size(8 * np.prod(bunch.data.shape))
        frame = pd.DataFrame(bunch.data.toarray(), columns=bunch.feature_names)
        frame[list(targets)] = pd.DataFrame(bunch.target)
    features = [name for name in frame.columns if name not in targets]
    return replace(_as_grid(frame[[*features, *targets]]), targets=targets)


def _as_grid(frame: pd.DataFrame) -> Grid:
    """Take a published table's text exactly as written, since the user has no file to correct."""
    texts = frame.select_dtypes(exclude=["number", "bool"]).columns
    frame = frame.astype(dict.fromkeys(texts, "category"))
    return Grid.of(pa.Table.from_pandas(frame, preserve_index=False))
