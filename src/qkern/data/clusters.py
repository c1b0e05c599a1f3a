"""The sets of rows that no split may part: the user's groups, and copies of a row."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from qkern.data.examples import Examples

_LARGEST_SHARE = 0.1  # of the rows, that copies may bind together


class Clusters(NamedTuple):
    numbers: np.ndarray  # Rows with the same number must stay together.
    notes: list[str]


def row_kinds(features: pd.DataFrame) -> np.ndarray:
    """A number for each row, which rows with equal features share."""
    features = features.assign(**(features.select_dtypes("float") + 0.0))  # turns -0 into 0
    return pd.util.hash_pandas_object(features, index=False).factorize()[0]


def find_clusters(examples: Examples) -> Clusters:
    """Join the user's groups, or the single rows, wherever two rows are copies of each other.

    Where the columns have few values, different cases are equal by chance. Those are not copies: a
    new case would equal some too, and keeping them together would leave a few lopsided folds.
    """
    features, groups = examples.features, examples.groups
    kinds, rows = row_kinds(features), np.arange(len(features))
    own = rows if groups is None else np.unique(groups, return_inverse=True)[1]
    notes = [] if groups is None else [f"Each of the {own.max() + 1:,} groups stayed in one fold."]
    if not (repeats := _repeats(kinds)):
        return Clusters(own, notes)

    most = max(_LARGEST_SHARE * len(rows), 2.0 * np.bincount(own).max())
    is_copy = np.bincount(kinds)[kinds] <= most
    ends = own[is_copy], len(rows) + kinds[is_copy]
    links = coo_array((np.ones(is_copy.sum()), ends), shape=(2 * len(rows),) * 2)
    joined = connected_components(links, directed=False)[1][own]
    if _equal_by_chance(examples) or np.bincount(joined).max() > 2 * most:
        note = f"{repeats:,} rows equal another, as few distinct values make likely by chance. "
        note += "They count as separate cases: if they are copies, remove them or use --group."
        return Clusters(own, [*notes, note])
    note = f"Rows that repeat another's features stayed in its fold: {_repeats(kinds[is_copy]):,}."
    return Clusters(joined, [*notes, note])


def _equal_by_chance(examples: Examples) -> bool:
    """Whether classes have about as many equal pairs of rows once their columns are shuffled."""

    def equal_pairs(table: pd.DataFrame) -> int:
        counts = np.bincount(row_kinds(table))
        return int(counts @ (counts - 1))

    rng = np.random.default_rng(0)
    found = expected = 0
    for _, table in examples.features.groupby(examples.labels):
        found += equal_pairs(table)
        shuffled = {name: table[name].array[rng.permutation(len(table))] for name in table}
        expected += equal_pairs(pd.DataFrame(shuffled))
    return found < 2 * expected


def _repeats(kinds: np.ndarray) -> int:
    return len(kinds) - len(np.unique(kinds))
