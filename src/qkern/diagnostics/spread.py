"""How closely a kernel's values bunch, and the shots that it takes to tell them apart."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from qkern.checks import check_count
from qkern.diagnostics.spectrum import scaled_gram
from qkern.errors import InputError

_NOISE = 0.1  # as a share of the spread between rows


@dataclass(frozen=True)
class Concentration:
    """The mean and deviation of the values off the diagonal.

    ``shots`` for each circuit bring the noise in what a device measures down to a tenth of its
    spread. It is None where there is no spread to resolve.
    """

    mean: float
    deviation: float
    shots: int | None


def concentration(K: ArrayLike, subsystem_size: int | None = None) -> Concentration:
    """The concentration of a Gram matrix of fidelities.

    With a ``subsystem_size``, ``K`` is that of a projected kernel with the "inner" basis, for
    which a device measures the Pauli expectations of each row.

    >>> concentration([[1, 0.25, 0.5], [0.25, 1, 0.75], [0.5, 0.75, 1]]).shots
    500
    """
    gram = np.asarray(K, dtype=float)
    if len(scaled_gram("K", gram)) < 3 or gram.min() < -1e-6 or gram.max() > 1 + 1e-6:
        raise InputError("K must hold the overlaps, from 0 to 1, of at least three rows.")
    values = gram[np.triu_indices(len(gram), 1)]
    if subsystem_size is None:
        signal, noise = values.var(), np.mean(values * (1 - values))
    else:
        # Each is summed over the strings: an expectation e has the variance 1 - e^2 in one shot.
        purity = gram.diagonal().mean()
        signal = purity - values.mean()
        noise = 2 ** check_count("subsystem_size", subsystem_size) - purity
    shots = max(1, math.ceil(round(noise / signal / _NOISE**2, 6))) if signal > 1e-15 else None
    return Concentration(float(values.mean()), float(values.std()), shots)
