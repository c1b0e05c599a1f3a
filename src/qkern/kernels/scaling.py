"""Noticing that a quantum kernel was given features that nobody has scaled."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np

from qkern.circuits.finding import find_circuits

_ROWS_LOOKED_AT = 32
_LEAST_ROWS = 10  # Fewer rows may well all differ from each other.
#: A column's deviation is 1 if it is standardised, and under π if it is an angle.
_MOST_SCALED = 4.0
#: A typical row's mean similarity to the others counts as nearly zero below this share of its
#: similarity to itself.
_NEARLY_ZERO = 0.05
_NO_NEIGHBOUR = 0.5  # A row has no neighbour if even its nearest row is below this share.
_is_on_purpose = ContextVar("is_on_purpose", default=False)


class UnscaledFeaturesWarning(UserWarning):
    """A training Gram matrix is nearly the identity, and the features are large."""


def warn_if_unscaled(kernel: Any, X: np.ndarray, gram: np.ndarray, *, stacklevel: int) -> None:
    """Warn if ``gram``, which is ``kernel(X)``, is nearly the identity because X is not scaled.

    A gate's angle is periodic, so large features scatter the rows' states at random. The model then
    learns its training rows by heart, and predicts one value for all others. Only a few rows of the
    matrix are read. ``stacklevel`` counts from the caller.
    """
    if len(X) < _LEAST_ROWS:
        return
    chosen = np.linspace(0, len(X) - 1, min(len(X), _ROWS_LOOKED_AT)).astype(int)
    others = np.abs(gram[chosen])
    others[np.arange(len(chosen)), chosen] = 0
    own, mean = np.median(gram[chosen, chosen]), np.median(others.sum(axis=1)) / (len(X) - 1)
    if mean >= _NEARLY_ZERO * own or np.median(others.max(axis=1)) >= _NO_NEIGHBOUR * own:
        return
    deviations = X.std(axis=0)
    if deviations.max() <= _MOST_SCALED or not any(find_circuits(kernel)) or _is_on_purpose.get():
        return
    warnings.warn(
        "The kernel's Gram matrix is nearly the identity: the similarity of two training rows is "
        f"typically {mean / own:.2g}, where 1 means alike. The model will learn its training rows "
        "by heart and fail on new ones. The likely cause is that the features are not scaled: "
        f"column {deviations.argmax()} has a standard deviation of {deviations.max():.3g}. Use "
        "make_pipeline(StandardScaler(), model), and tune the map's bandwidth or time.",
        UnscaledFeaturesWarning,
        stacklevel=stacklevel + 1,
    )


@contextmanager
def scaled_on_purpose() -> Iterator[None]:
    """Keep that warning back for a study, which tries poor settings and reports on its own.

    A filter of warnings would act on all threads at once.
    """
    token = _is_on_purpose.set(True)
    try:
        yield
    finally:
        _is_on_purpose.reset(token)
