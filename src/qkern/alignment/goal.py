"""What training aims at: the loss that the user chose, and the labels in the form that it takes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from qkern.alignment.losses import (
    LikelihoodLoss,
    Loss,
    SVCLoss,
    SVRLoss,
    centred_alignment,
    target_alignment,
)
from qkern.alignment.sampling import Subsampler
from qkern.checks import check_choice, check_not_negative, check_number
from qkern.data.labels import encode_labels, is_quantity, standardised, weigh_classes
from qkern.errors import InputError

#: From a Gram matrix and its rows' labels to a number, or to that and its gradient.
LossFunction = Callable[[np.ndarray, np.ndarray], Any]

#: The options that each named loss takes.
LOSSES = {
    "svc": ("C", "class_weight"),
    "svr": ("C", "epsilon"),
    "likelihood": ("C",),
    "target": ("class_weight",),
    "centred": ("class_weight",),
}
_NUMERIC_LOSSES = ("svr", "likelihood", "target", "centred")


@dataclass(frozen=True)
class UserLoss:
    """A function of the user's, whose answers are checked."""

    function: LossFunction

    def gives_gradient(self, gram: np.ndarray, labels: np.ndarray) -> bool:
        return isinstance(self.function(gram.copy(), labels), tuple)

    def __call__(self, gram: np.ndarray, labels: np.ndarray) -> tuple[float, np.ndarray]:
        """Give the value and the gradient, which is NaN if the function gives none."""
        answer = self.function(gram.copy(), labels)
        if not isinstance(answer, tuple):
            return _checked_value(answer), np.full(gram.shape, np.nan)
        if len(answer) != 2 or np.shape(answer[1]) != gram.shape:
            raise InputError(
                "The loss must return a number, or a pair of a number and its gradient in the Gram "
                f"matrix, which has the shape {gram.shape}."
            )
        gradient = np.asarray(answer[1], dtype=float)
        if not np.isfinite(gradient).all():
            raise InputError("The loss returned a gradient that is not finite.")
        return _checked_value(answer[0]), (gradient + gradient.T) / 2


def _checked_value(value: Any) -> float:
    return check_number("The value of the loss", np.asarray(value).tolist())


@dataclass(frozen=True)
class Goal:
    loss: Loss
    targets: np.ndarray
    strata: np.ndarray  # each row's class from 0, or all zeros for a quantity
    even: bool = False  # sub-samples hold equally many rows of each class

    @staticmethod
    def of(
        loss: str | LossFunction,
        y: ArrayLike,
        n_rows: int,
        *,
        numeric: bool | None,
        C: float | None,
        class_weight: str | dict[Any, float] | None,
        epsilon: float | None,
        convex: bool,
    ) -> Goal:
        """Check the keywords of `align`. ``convex`` says whether the kernel is definite."""
        taken = () if callable(loss) else LOSSES[check_choice("loss", loss, LOSSES)]
        for name, value in {"C": C, "class_weight": class_weight, "epsilon": epsilon}.items():
            if value is not None and name not in taken:
                which = "a loss of your own" if callable(loss) else f"loss={loss!r}"
                raise InputError(f"{name} has no effect on {which}. Leave it out.")
        if class_weight is not None:
            if numeric:
                raise InputError("class_weight needs classes, and numeric=True says y has none.")
            numeric = False
        if _is_numeric(loss, y, numeric):
            targets, strata = standardised(y, n_rows), np.zeros(n_rows, int)
            class_weights = np.ones(1)
        else:
            classes, strata = encode_labels(y, n_rows)
            targets, class_weights = strata, weigh_classes(class_weight, classes, strata)
        if callable(loss):
            return Goal(loss=UserLoss(loss), targets=np.asarray(y), strata=strata)

        if loss == "centred" and isinstance(class_weight, dict):
            raise InputError("Centring undoes the weights of classes. Use loss='target' with them.")
        C = 1.0 if C is None else check_number("C", C, positive=True)
        epsilon = 0.1 if epsilon is None else check_not_negative("epsilon", epsilon)
        own_weights = class_weights if isinstance(class_weight, dict) else None
        named: dict[str, Loss] = {
            "svc": SVCLoss(C=C, class_weights=class_weights, convex=convex),
            "svr": SVRLoss(C=C, epsilon=epsilon, convex=convex),
            "likelihood": LikelihoodLoss(C=C, convex=convex),
            "target": partial(target_alignment, class_weights=own_weights),
            "centred": partial(centred_alignment, balanced=class_weight == "balanced"),
        }
        # A balanced alignment on one or two rows of a rare class is ruled by their diagonal
        # entries, and would train the kernel towards the identity.
        if loss == "centred":
            even = len(class_weights) == 2 or class_weight == "balanced"
        else:
            even = loss == "target" and own_weights is None
        return Goal(loss=named[loss], targets=targets, strata=strata, even=even)

    def sampler(self, rng: np.random.Generator) -> Subsampler:
        return Subsampler(self.strata, rng, even=self.even)

    @property
    def n_strata(self) -> int:
        return int(self.strata.max()) + 1


def _is_numeric(loss: str | LossFunction, y: ArrayLike, numeric: bool | None) -> bool:
    if not isinstance(numeric, bool | None):
        raise InputError(f"numeric must be True, False or None, not {numeric!r}.")
    takes_classes = callable(loss) or "class_weight" in LOSSES[loss]
    takes_numbers = callable(loss) or loss in _NUMERIC_LOSSES
    if takes_classes and takes_numbers:
        return is_quantity(y) if numeric is None else numeric
    if numeric not in (None, takes_numbers):
        kind = "a numeric target" if takes_numbers else "classes"
        raise InputError(f"loss={loss!r} takes {kind}, so numeric cannot be {numeric}.")
    return takes_numbers
