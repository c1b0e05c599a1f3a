"""Class labels, as estimators take them."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets

from qkern.checks import check_number
from qkern.errors import InputError

_MOST_WHOLE = 30  # different whole numbers that are still taken for classes
_MOST_FRACTIONS = 10  # the same, if any of the numbers has a fraction


def encode_labels(y: ArrayLike, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, and each row's position among them."""
    if np.shape(y) != (n_rows,):
        raise InputError(f"y must have one label for each of {n_rows} rows, not {np.shape(y)}.")
    try:
        check_classification_targets(y)
    except (TypeError, ValueError) as error:
        raise InputError(
            "y must hold class labels. For a quantity, use QuantumSVR or loss='likelihood'. "
            f"{error}"
        ) from error
    classes, labels = np.unique(y, return_inverse=True)
    if len(classes) < 2:
        raise InputError(f"Two classes are needed, and y has one class: {classes[0]}.")
    return classes, labels


def is_quantity(y: ArrayLike) -> bool:
    """Whether some labels are numbers, and too many different ones to be classes."""
    if (values := np.asarray(y)).dtype.kind not in "fiu":
        return False
    distinct = np.unique(values)
    most_classes = _MOST_WHOLE if (distinct == distinct.round()).all() else _MOST_FRACTIONS
    return len(distinct) > most_classes


def standardised(y: ArrayLike, n_rows: int) -> np.ndarray:
    values = np.asarray(y)
    if (
        values.shape != (n_rows,)
        or values.dtype.kind not in "fiub"
        or not np.isfinite(values).all()
    ):
        raise InputError(f"y must have one finite number for each of {n_rows} rows.")
    if not (deviation := values.std()):
        raise InputError(f"y is constant: {values[0]}.")
    return (values - values.mean(dtype=float)) / float(deviation)


def weigh_classes(
    class_weight: str | dict[Any, float] | None, classes: np.ndarray, labels: np.ndarray
) -> np.ndarray:
    if isinstance(class_weight, dict):
        for name in class_weight:
            if name not in classes.tolist():
                known = ", ".join(map(repr, classes.tolist()))
                raise InputError(f"class_weight names {name!r}, but the classes are {known}.")
    weights = compute_class_weight(class_weight, classes=classes, y=classes[labels])
    return np.array([check_number("Each class_weight", float(w), positive=True) for w in weights])
