"""A Gram matrix or features that were measured elsewhere."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from qkern.errors import InputError
from qkern.kernels import ClassicalGrams, as_rows
from qkern.kernels.repair import lacking
from qkern.studies.families.base import Family, Setting, SVMs, powers, rbf_svm, svm, usual_Cs
from qkern.studies.splits import Fitted, Split

_ROUNDING = 1e-9  # A negative eigenvalue within this share of the trace is put down to rounding.
#: A Gram matrix is refused if the standard deviation of its antisymmetric part is over this share
#: of that of its entries.
_MOST_ASYMMETRY = 0.5


@dataclass(frozen=True, eq=False)
class Precomputed:
    """Results that were measured on any device or simulator, as a model for `study`.

    Give either a Gram matrix or features.

    Parameters
    ----------
    gram : array of shape (rows, rows), default=None
        A kernel's values, with a row and a column for each row of ``X`` and then for each test row.
        It is symmetrised, and each training part is shifted until it is positive semi-definite.
    features : array of shape (rows, any), default=None
        Measured values for the same rows, such as Pauli expectations. They get an RBF kernel.

    Examples
    --------
    >>> import qkern as qk
    >>> X, y = qk.make_ad_hoc(random_state=0)
    >>> measured = qk.FidelityKernel(qk.ZZ(), engine=qk.Shots(4000, random_state=0))(X)
    >>> result = qk.study(X, y, quantum={"device": qk.Precomputed(measured)}, repeats=1)
    >>> result.summary.quantum_score > 0.9
    True
    """

    gram: ArrayLike | None = None
    features: ArrayLike | None = None

    def __post_init__(self) -> None:
        if (self.gram is None) == (self.features is None):
            raise InputError("Precomputed takes either a gram matrix or features.")

    def family(self, has_label: np.ndarray, regression: bool) -> tuple[Family, list[str]]:
        """Its models for the rows that have a label, and any notes on them."""
        is_gram, Cs = self.gram is not None, usual_Cs(regression)
        what = "The Gram matrix" if is_gram else "The table of measured features"
        values = as_rows(what, self.gram if is_gram else self.features)  # type: ignore[arg-type]
        if len(values) != len(has_label) or (is_gram and len(values.T) != len(values)):
            raise InputError(
                f"{what} has the shape {values.shape}. It needs a row"
                f"{' and a column' if is_gram else ''} for each of the {len(has_label):,} rows of "
                "the data, followed by any test rows."
            )
        if not is_gram:
            return MeasuredFeatures(preparation=None, Cs=Cs, values=values[has_label]), []
        gram = values[np.ix_(has_label, has_label)]
        if gram.diagonal().mean() <= 0 or (gram - gram.T).std() > 2 * _MOST_ASYMMETRY * gram.std():
            raise InputError(
                "This is no Gram matrix, which is symmetric and has a positive diagonal. If only "
                "one triangle was measured, copy it into the other."
            )
        gram = (gram + gram.T) / 2
        if (lack := lacking(gram)) <= _ROUNDING * gram.trace():
            return MeasuredGram(preparation=None, Cs=Cs, values=gram), []
        return MeasuredGram(preparation=None, Cs=Cs, values=gram, noisy=True), [
            f"The measured Gram matrix is indefinite, as noise makes it: its lowest eigenvalue is "
            f"{-lack:.3g}. Each training part was shifted until it was positive semi-definite."
        ]


@dataclass(frozen=True, kw_only=True, eq=False)
class MeasuredGram(SVMs):
    values: np.ndarray
    takes_measurements = True

    def grams(self, split: Split, kernels: Sequence[int]) -> Iterator[np.ndarray]:
        gram = self.values[np.ix_(split.positions, split.positions)]
        yield gram / gram.diagonal()[split.trained].mean()

    def machine(self, kernel: int, C: float, split: Split) -> Any:
        repair = "shift" if self.noisy else None
        return svm("precomputed", C, split.metric, rescale=True, repair=repair)

    def fit(self, setting: int, split: Split) -> Fitted:
        trained = split.positions[split.fits[0].train]
        return super().fit(setting, replace(split, X=self.values[np.ix_(split.positions, trained)]))


@dataclass(frozen=True, kw_only=True, eq=False)
class MeasuredFeatures(SVMs):
    values: np.ndarray
    takes_measurements = True

    def kernel_settings(self) -> list[Setting]:
        spread = self.values.var(axis=0).sum() or 1.0
        return [{"gamma": gamma / spread} for gamma in powers(10, -2, 2, per_unit=2)]

    def grams(self, split: Split, kernels: Sequence[int]) -> Iterator[np.ndarray]:
        grams = ClassicalGrams(self.values[split.positions], self.values[split.positions])
        return (grams.gram("rbf", self.kernel_settings()[k]["gamma"]) for k in kernels)

    def machine(self, kernel: int, C: float, split: Split) -> Any:
        return rbf_svm(self.kernel_settings()[kernel]["gamma"], C, split.metric)

    def fit(self, setting: int, split: Split) -> Fitted:
        return super().fit(setting, replace(split, X=self.values[split.positions]))
