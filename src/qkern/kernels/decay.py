"""The exponential of a matrix of distances, which a study takes thousands of times."""

import math

import numpy as np

from qkern.compiled import entry

_SERIES = tuple(math.log(2) ** k / math.factorial(k) for k in reversed(range(14)))
_FLOOR = -300.0  # 2^-300 stands for anything smaller: subnormal numbers would slow the solver


@entry
def decay(distances: np.ndarray, gamma: float) -> np.ndarray:
    """``exp(-gamma * distances)``, as 2^k 2^r with |r| <= 1/2. Unlike NumPy's, it vectorises."""
    out = np.empty(distances.shape)
    for i in range(distances.shape[0]):
        for j in range(distances.shape[1]):
            exponent = distances[i, j] * (-gamma / math.log(2))
            exponent = exponent if exponent > _FLOOR else _FLOOR
            exponent = exponent if exponent < 0 else 0.0  # rounding can make a distance negative
            whole, value = np.rint(exponent), 0.0
            for k in range(len(_SERIES)):
                value = value * (exponent - whole) + _SERIES[k]
            out[i, j] = value * np.int64((np.int32(whole) + 1023) << 52).view(np.float64)
    return out
