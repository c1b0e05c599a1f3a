"""A quantum kernel as one of scikit-learn's Gaussian-process kernels."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.gaussian_process import kernels

from qkern.errors import InputError
from qkern.kernels.base import Kernel, as_rows
from qkern.kernels.repair import GramRepair

_STEP = 1e-5  # of the finite difference, in the logarithm of the length scale


class GaussianProcessKernel(kernels.Kernel):
    """A quantum kernel for ``GaussianProcessRegressor`` and ``GaussianProcessClassifier``.

    It computes ``kernel(X / length_scale)``, and can be added to and multiplied with scikit-learn's
    kernels. If the engine samples, training matrices are shifted until they are positive
    semi-definite, and the length scale is not tuned.

    Parameters
    ----------
    kernel : Kernel
        One of qkern's kernels, such as ``FidelityKernel(IQP())``.
    length_scale : float, default=1.0
        The number that the features are divided by.
    length_scale_bounds : pair of floats or "fixed", default=(0.1, 100.0)
        The range within which the Gaussian process tunes the length scale, by its marginal
        likelihood. With "fixed" it is not tuned.

    Examples
    --------
    >>> import qkern as qk
    >>> from sklearn.gaussian_process import GaussianProcessRegressor
    >>> kernel = qk.FidelityKernel(qk.Angle())
    >>> covariance = qk.GaussianProcessKernel(kernel, length_scale_bounds="fixed")
    >>> process = GaussianProcessRegressor(covariance).fit([[0], [1], [2]], np.cos([0, 1, 2]))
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
        """Compute the Gram matrix, which holds the kernel's value for each pair of rows.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The rows on the left.
        Y : array-like of shape (n_other_rows, n_features), default=None
            The rows on the right. By default they are those of X.
        eval_gradient : bool, default=False
            Whether to return the gradient too. Y must then be None.

        Returns
        -------
        gram : ndarray of shape (n_rows, n_other_rows)
            The similarity of each row of X to each row of Y.
        gradient : ndarray of shape (n_rows, n_rows, n_tuned)
            The derivative with respect to the logarithm of the length scale, if that is tuned. It
            is returned only with ``eval_gradient``.
        """
        rows = as_rows("X", X) / self.length_scale
        if Y is not None:
            if eval_gradient:
                raise ValueError("The gradient can only be evaluated when Y is None.")
            return self.kernel(rows, as_rows("Y", Y) / self.length_scale)
        gram = self.kernel(rows)
        if not self.kernel.exact:
            gram = GramRepair().fit_transform(gram)
        if not eval_gradient:
            return gram
        if self.hyperparameter_length_scale.fixed:
            return gram, np.empty((*gram.shape, 0))
        longer, shorter = (self.kernel(rows * np.exp(step)) for step in (-_STEP, _STEP))
        return gram, (longer - shorter)[..., None] / (2 * _STEP)

    def diag(self, X: ArrayLike) -> np.ndarray:
        """Compute the diagonal of ``kernel(X)``, without the rest of the matrix.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The rows.

        Returns
        -------
        diagonal : ndarray of shape (n_rows,)
            The kernel's value for each row with itself.
        """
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
