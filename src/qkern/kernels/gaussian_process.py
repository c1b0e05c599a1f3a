"""A quantum kernel as one of scikit-learn's Gaussian-process kernels."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.gaussian_process import kernels

from qkern.errors import InputError
from qkern.kernels.base import Kernel, as_rows
from qkern.kernels.repair import GramRepair

_STEP = 1e-5  # in the logarithm of the length scale


class GaussianProcessKernel(kernels.Kernel):
    """``kernel(X / length_scale)``, for ``GaussianProcessRegressor`` and its classifier.

    It adds to and multiplies with scikit-learn's kernels. Under shots, training matrices are
    shifted until they are positive semi-definite, and the length scale is not tuned.

    Parameters
    ----------
    kernel : a qkern kernel
    length_scale : float
    length_scale_bounds : pair of floats, or "fixed"
        Within which the marginal likelihood tunes it.

    Examples
    --------
    >>> import qkern as qk
    >>> from sklearn.gaussian_process import GaussianProcessRegressor
    >>> kernel = qk.GaussianProcessKernel(qk.FidelityKernel(qk.Angle()), 1, "fixed")
    >>> process = GaussianProcessRegressor(kernel).fit([[0], [1], [2]], np.cos([0, 1, 2]))
    >>> mean, deviation = process.predict([[3]], return_std=True)
    >>> mean.round(2)
    array([-0.99])
    """

    def __init__(
        self,
        kernel: Kernel,
        length_scale: float = 1.0,
        length_scale_bounds: tuple[float, float] | str = (0.1, 100.0),
    ):
        self.kernel = kernel
        self.length_scale = length_scale
        self.length_scale_bounds = length_scale_bounds

    @property
    def hyperparameter_length_scale(self) -> kernels.Hyperparameter:
        if not isinstance(self.kernel, Kernel):
            raise InputError(
                f"kernel must be one such as qk.FidelityKernel(qk.IQP()): {self.kernel!r}."
            )
        bounds = self.length_scale_bounds if self.kernel.exact else "fixed"
        return kernels.Hyperparameter("length_scale", "numeric", bounds)

    def __call__(
        self, X: ArrayLike, Y: ArrayLike | None = None, eval_gradient: bool = False
    ) -> Any:
        rows = as_rows("X", X) / self.length_scale
        if Y is not None:
            if eval_gradient:
                raise ValueError("The gradient can only be evaluated when Y is None.")
            return self.kernel(rows, as_rows("Y", Y) / self.length_scale)
        gram = (
            self.kernel(rows)
            if self.kernel.exact
            else GramRepair().fit_transform(self.kernel(rows))
        )
        if not eval_gradient:
            return gram
        if self.hyperparameter_length_scale.fixed:
            return gram, np.empty((*gram.shape, 0))
        longer, shorter = (self.kernel(rows * np.exp(step)) for step in (-_STEP, _STEP))
        return gram, (longer - shorter)[..., None] / (2 * _STEP)

    def diag(self, X: ArrayLike) -> np.ndarray:
        return self.kernel.diag(as_rows("X", X) / self.length_scale)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        nested = self.kernel.get_params() if deep and isinstance(self.kernel, Kernel) else {}
        return super().get_params(deep) | {
            f"kernel__{name}": value for name, value in nested.items()
        }

    def is_stationary(self) -> bool:
        return False

    def __repr__(self) -> str:
        return f"GaussianProcessKernel({self.kernel!r}, length_scale={self.length_scale:.3g})"
