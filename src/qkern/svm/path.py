"""The public way to try several C on one Gram matrix."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning

from qkern.checks import check_number
from qkern.data.labels import encode_labels, weigh_classes
from qkern.errors import InputError
from qkern.kernels import as_rows
from qkern.svm.multiclass import TrainingSet, class_scores


def svc_path(
    K: ArrayLike,
    y: ArrayLike,
    K_new: ArrayLike,
    Cs: ArrayLike,
    class_weight: str | dict[Any, float] | None = None,
) -> np.ndarray:
    """Fit a support vector classifier at each of several C, and predict new rows with each.

    Each fit starts from the one before, so the whole path takes little longer than one fit.

    Parameters
    ----------
    K : array-like of shape (n_samples, n_samples)
        The Gram matrix of the training rows. It must be positive semi-definite, so pass one that
        was estimated from shots through `GramRepair` first.
    y : array-like of shape (n_samples,)
        Labels of two or more classes.
    K_new : array-like of shape (n_new, n_samples)
        The kernel between the new rows and the training rows.
    Cs : list of float
        The penalties on errors. They must be positive, and may come in any order.
    class_weight : "balanced" or dict, default=None
        A positive factor on C for each class. "balanced" gives all classes the same total weight.

    Returns
    -------
    predictions : ndarray of shape (len(Cs), n_new)
        The predicted labels, with a row for each C.

    Examples
    --------
    >>> import qkern as qk
    >>> kernel, X = qk.FidelityKernel(qk.Angle()), [[0.0], [0.2], [0.4], [2.0]]
    >>> qk.svc_path(kernel(X), [0, 0, 0, 1], kernel([[0.1], [1.8]], X), Cs=[0.01, 10])
    array([[0, 0],
           [0, 1]])
    """
    gram, across = as_rows("K", K), as_rows("K_new", K_new)
    if not len(gram) == gram.shape[1] == across.shape[1]:
        raise InputError(
            "K must be square, and K_new must have a column for each of its rows. Their shapes are "
            f"{gram.shape} and {across.shape}."
        )
    penalties = [check_number("Each C", C, positive=True) for C in np.ravel(Cs).tolist()]
    if not penalties:
        raise InputError("Cs is empty. Give at least one C.")
    rising, positions = np.unique(penalties, return_inverse=True)
    classes, labels = encode_labels(y, len(gram))
    if class_weight is None:  # scikit-learn's checks are as slow as a small fit.
        weights = np.ones(len(classes))
    else:
        weights = weigh_classes(class_weight, classes, labels)
    path = TrainingSet(labels, weights[labels]).fit((gram + gram.T) / 2, rising)
    if not path.converged:
        warnings.warn("An SVM did not converge. Lower its C.", ConvergenceWarning, stacklevel=2)
    return classes[class_scores(path.margins(across.T), len(classes)).argmax(axis=-1)][positions]
