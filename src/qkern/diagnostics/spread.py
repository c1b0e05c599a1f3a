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
    """Measure how closely a kernel's values bunch, and the shots that it takes to tell them apart.

    Parameters
    ----------
    K : array-like of shape (N, N)
        A Gram matrix of at least three rows, with values from 0 to 1. It is not scaled.
    subsystem_size : int, default=None
        Leave this out for a fidelity kernel. For a `ProjectedKernel` with the "inner" basis, give
        its subsystem size, since a device then measures each row's Pauli expectations.

    Returns
    -------
    concentration : Concentration
        A record with the ``mean`` and the standard ``deviation`` of the values off the diagonal.
        Its ``shots`` is how many each circuit needs to bring the noise down to a tenth of the
        spread of what is measured. It is None if there is no spread.

    References
    ----------
    .. [1] Thanasilp et al., "Exponential concentration in quantum kernel methods", Nature
       Communications 15, 5200 (2024).

    Examples
    --------
    >>> import qkern as qk
    >>> qk.concentration([[1, 0.25, 0.5], [0.25, 1, 0.75], [0.5, 0.75, 1]]).shots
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
    return Concentration(mean=float(values.mean()), deviation=float(values.std()), shots=shots)
