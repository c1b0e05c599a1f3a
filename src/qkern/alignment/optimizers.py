"""Rules that turn gradients into steps, and the named settings for them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from qkern.checks import check_choice, check_number

Rule = Callable[[np.ndarray], np.ndarray]


class _Plain:
    def __call__(self, gradient: np.ndarray) -> np.ndarray:
        return gradient


class _Normalised:
    """The gradient over the root mean square of all so far, so that one rate suits every loss."""

    def __init__(self) -> None:
        self._squares, self._count = 0.0, 0

    def __call__(self, gradient: np.ndarray) -> np.ndarray:
        self._squares, self._count = self._squares + np.mean(gradient**2), self._count + 1
        return gradient / (np.sqrt(self._squares / self._count) + 1e-8)


class _Adam:
    """The rule of Kingma and Ba, with Qiskit's decay rates. Without momentum it is RMSProp."""

    def __init__(self, momentum: float = 0.9) -> None:
        self._momentum = momentum
        self._mean: np.ndarray | float = 0.0
        self._square: np.ndarray | float = 0.0
        self._count = 0

    def __call__(self, gradient: np.ndarray) -> np.ndarray:
        self._count += 1
        self._mean = self._momentum * self._mean + (1 - self._momentum) * gradient
        self._square = 0.99 * self._square + 0.01 * gradient**2
        deviation = np.sqrt(self._square / (1 - 0.99**self._count))
        return self._mean / (1 - self._momentum**self._count) / (deviation + 1e-8)


@dataclass(frozen=True)
class Optimizer:
    new_rule: Callable[[], Rule]
    learning_rate: float
    perturbation: float = 0.2  # SPSA's
    spsa: bool = False  # even on an engine with exact gradients
    carries: bool = True  # SPSA's sub-samples keep their most telling rows
    decay: float = 0.5  # The rate falls in this last share of the run, so that noise settles.
    tolerance: float = 0.0  # a shorter step ends the run

    def rate(self, progress: float) -> float:
        """The learning rate after a fraction of the steps."""
        if not self.decay:
            return self.learning_rate
        return self.learning_rate * min(1.0, (1 - progress) / self.decay)


# The paper's settings are those of Appendix A of Sahin et al.
_as_in_paper = partial(Optimizer, learning_rate=0.01, perturbation=0.05, carries=False, decay=0.0)
OPTIMIZERS = {
    "adam": Optimizer(_Adam, learning_rate=0.1),
    "gd": Optimizer(_Normalised, learning_rate=0.2),
    "spsa": Optimizer(partial(_Adam, momentum=0.0), learning_rate=0.16, spsa=True, decay=1.0),
    "adam-paper": _as_in_paper(_Adam, tolerance=1e-6),
    "gd-paper": _as_in_paper(_Plain, tolerance=1e-7),
    "spsa-paper": _as_in_paper(_Plain, spsa=True),
}
# Pegasos steps on one row at a time, which takes momentum and wider perturbations.
PEGASOS_OPTIMIZERS = {
    "spsa": Optimizer(_Adam, learning_rate=0.2, perturbation=0.4, spsa=True),
    "spsa-paper": OPTIMIZERS["spsa-paper"],
}


def make_optimizer(
    name: str,
    *,
    learning_rate: float | None,
    perturbation: float | None,
    choices: dict[str, Optimizer] = OPTIMIZERS,
) -> Optimizer:
    optimizer = choices[check_choice("optimizer", name, choices)]
    if learning_rate is not None:
        rate = check_number("learning_rate", learning_rate, positive=True)
        optimizer = replace(optimizer, learning_rate=rate)
    if perturbation is not None:
        size = check_number("perturbation", perturbation, positive=True)
        optimizer = replace(optimizer, perturbation=size)
    return optimizer


def spsa_estimate(
    losses: Callable[[np.ndarray], np.ndarray],
    weights: np.ndarray,
    perturbation: float,
    rng: np.random.Generator,
) -> tuple[float, np.ndarray]:
    """The loss and its gradient, from ``losses`` at two points on either side of ``weights``."""
    signs = 2.0 * rng.integers(2, size=len(weights)) - 1
    above, below = losses(weights + np.outer([perturbation, -perturbation], signs))
    return float(above + below) / 2, (above - below) / (2 * perturbation) * signs
