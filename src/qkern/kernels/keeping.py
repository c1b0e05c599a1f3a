"""The states of a model's own rows, kept between calls on a few new ones.

They are found by the rows' values and held here, so no model, copy or pickle ever carries them.
"""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from qkern.circuits import Program
from qkern.circuits.fingerprints import fingerprint
from qkern.engines import Embedding, Engine

_MOST_BYTES = 200e6  # for each of the two sets of rows that are kept


@contextmanager
def kept(
    engine: Engine, program: Program, X: np.ndarray, weights: np.ndarray, use: Hashable
) -> Iterator[Embedding]:
    """The embedded rows, with whatever an earlier call computed on them for the same ``use``.

    Nothing is kept for an engine of the user's own class, whose results may depend on anything.
    """
    settings = fingerprint(engine)
    if settings is None:
        yield engine.embed(program, X, weights)
        return
    key = program, X.shape, X.tobytes(), weights.tobytes(), settings, use
    rows = _first(_Keyed(key, engine.embed(program, X.copy(), weights.copy())))
    try:
        yield rows
    finally:
        if rows.held_bytes > _MOST_BYTES:
            _first.cache_clear()


@dataclass(frozen=True)
class _Keyed:
    key: Hashable
    rows: Embedding = field(compare=False)


@lru_cache(maxsize=2)
def _first(keyed: _Keyed) -> Embedding:
    return keyed.rows
