"""Sub-samples that keep their most telling rows from one SPSA step to the next.

Far from good weights, a kernel can be so narrow that nearly all of its entries are close to zero at
both of SPSA's points. Circuits on those pairs tell nothing, so it pays to keep the rows that do
respond. Under a wider kernel every pair tells something, and keeping rows would only add bias.
"""

import numpy as np

from qkern.alignment.sampling import Subsampler

_NARROW = 0.2  # Rows are kept while the kernel's mean entry is under this share of its diagonal.
_MEMORY = 0.9  # The running mean of that share keeps this much of its past at each step.


class CarriedSample:
    """A sub-sample of ``rows``, which `renew` changes after each step."""

    def __init__(self, sampler: Subsampler, strata: np.ndarray, size: int):
        self.rows = sampler.draw(size)
        self._sampler, self._strata = sampler, strata
        self._is_new = np.ones(size, bool)
        self._excess = 0.0  # running sum of new rows' similarity in excess of `_NARROW`

    def renew(self, above: np.ndarray, below: np.ndarray) -> None:
        """Choose the next rows, given the Gram matrices of these at SPSA's two points.

        Under a narrow kernel, each class replaces only the row whose similarities to its own class
        changed least.
        """
        size, gram = len(self.rows), (above + below) / 2
        # The rows that stayed were chosen for being alike, so only new ones tell the width.
        similarity = gram[self._is_new[:, None] & ~np.eye(size, dtype=bool)].mean()
        self._excess = _MEMORY * self._excess + similarity - _NARROW * gram.diagonal().mean()
        if self._excess > 0:
            self.rows, self._is_new = self._sampler.draw(size), np.ones(size, bool)
            return
        is_alike = self._strata[self.rows, None] == self._strata[self.rows]
        response = np.sum((above - below) ** 2, axis=1, where=is_alike)
        weakest_of_own_class = np.where(is_alike, response, np.inf).argmin(axis=1)
        self._is_new = weakest_of_own_class == np.arange(size)
        self.rows = self._sampler.replace(self.rows, self._is_new)
