"""Kernel alignment by sub-sampling, after Sahin et al."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone

from qkern.alignment.losses import (
    LikelihoodLoss,
    Loss,
    SVCLoss,
    SVRLoss,
    centred_alignment,
    target_alignment,
)
from qkern.alignment.objective import Objective
from qkern.alignment.optimizers import make_optimizer
from qkern.alignment.schedule import Schedule
from qkern.alignment.training import Step, Trainer
from qkern.checks import check_choice, check_memory, check_not_negative, check_number
from qkern.compiled import one_blas_thread
from qkern.data.labels import encode_labels, is_quantity, standardised, weigh_classes
from qkern.engines import resolve_engine
from qkern.errors import InputError
from qkern.kernels import QuantumKernel, as_rows
from qkern.progress import progress_bar

LOSSES = ("svc", "svr", "likelihood", "target", "centred")
CLASS_LOSSES = ("svc", "target", "centred")
_SMALL_SUBSAMPLE = 128
Seed = int | np.random.Generator | np.random.RandomState | None


@dataclass(frozen=True, repr=False)
class AlignmentResult:
    """A trained kernel, and what it cost.

    Attributes
    ----------
    kernel : a copy of the kernel, with the trained weights
    history : a data frame with a row for each step
        ``restart``, ``step``, the ``loss`` on its sub-samples, any ``checked_loss`` on the fixed
        rows, the ``queries`` so far, and the ``weights`` after it.
    queries : the circuits that a device would have run, choosing the final weights included
    fit_queries : those that fitting a classifier on all rows takes on top
    exact : whether the gradients were, and not SPSA's estimates
    interrupted : whether Ctrl-C ended the training
    """

    kernel: QuantumKernel
    history: pd.DataFrame
    queries: int
    fit_queries: int
    exact: bool
    interrupted: bool

    def __repr__(self) -> str:
        return f"AlignmentResult({len(self.history):,} steps, {self.queries:,} queries)"


def align(
    kernel: QuantumKernel,
    X: ArrayLike,
    y: ArrayLike,
    subsample_size: int | str | None = 16,
    n_subsamples: int = 1,
    steps: int = 200,
    optimizer: str = "adam",
    loss: str = "svc",
    random_state: Seed = None,
    *,
    C: float = 1.0,
    class_weight: str | dict[Any, float] | None = None,
    epsilon: float = 0.1,
    learning_rate: float | None = None,
    perturbation: float | None = None,
    keep: str = "checked",
    restarts: int = 0,
    patience: int | None = None,
    callback: Callable[[Step], bool | None] | None = None,
    progress: bool = True,
) -> AlignmentResult:
    """Train the weights of a kernel's ansatz on labelled rows. Ctrl-C keeps the best so far.

    Parameters
    ----------
    kernel : a kernel with an ansatz
        Training starts from its weights, or if it has none from random ones near the neutral.
    X, y : (rows, features) numbers, and (rows,) labels of two or more classes, or numeric targets
    subsample_size, n_subsamples : int
        Each step averages the loss over so many sub-kernels of so many rows. A size of None
        trains on the full kernel. "auto" is 16, but two for each class at least, and all at most.
    steps : int
    optimizer : "adam", "gd" or "spsa"; or one of these with "-paper", for the paper's settings
        The first two use exact gradients where the engine has them, and SPSA's estimate elsewhere.
    loss : "svc", "svr", "likelihood", "target" or "centred"
        The dual optimum of a classifier or a regressor; a Gaussian process's negative log
        likelihood; or one minus the plain or centred kernel-target alignment. The second and third
        take a numeric target, as do the last two where a study would. It is standardised.
    random_state : int or Generator, optional
    C, class_weight, epsilon
        Of the model in the first three losses. The process's noise variance is 1 / C.
    learning_rate, perturbation : float, optional
        In place of the optimiser's own.
    keep : "checked", "last" or "lowest"
        The best of a few checkpoints on one fixed set of rows; the last weights; or, as in the
        paper, those of the lowest loss on a sub-sample.
    restarts : int
        Further runs from new random weights.
    patience : int, optional
        Check every ten steps, and end a run after so many checks without a new best.
    callback : function, optional
        Gets each row of the history as it is made. Returning True ends the training.
    progress : bool
        Whether to show progress on standard error.

    Examples
    --------
    >>> import qkern as qk
    >>> edges = [(0, 1), (1, 2), (2, 3)]
    >>> X, y = qk.make_cosets(edges, random_state=0)
    >>> kernel = qk.FidelityKernel(qk.Covariant(), qk.GraphState(edges))
    >>> trained = qk.align(kernel, X[:96], y[:96], steps=50, random_state=0).kernel
    >>> qk.QuantumSVC(trained).fit(X[:96], y[:96]).score(X[96:], y[96:])
    1.0
    """
    rows = as_rows("X", X)
    is_numeric = check_choice("loss", loss, LOSSES) not in CLASS_LOSSES or (
        loss != "svc" and is_quantity(y)
    )
    if is_numeric:
        targets, classes, labels = standardised(y, len(rows)), np.zeros(1), np.zeros(len(rows), int)
    else:
        classes, labels = encode_labels(y, len(rows))
        targets = labels
    kernel, rng = trainable(kernel, rows.shape[1]), generator(random_state, kernel)
    engine = resolve_engine(kernel.engine)
    settings = make_optimizer(optimizer, learning_rate, perturbation)
    exact = (
        kernel.has_gradient
        and engine.differentiates(kernel.program(rows.shape[1]))
        and not settings.spsa
    )
    schedule = Schedule.of(
        len(rows),
        len(classes),
        exact,
        subsample_size,
        n_subsamples,
        steps,
        keep,
        restarts,
        patience,
    )
    check_memory(f"Training on {schedule.size:,} rows at once", 80 * schedule.size**2)
    if (loss, schedule.size) == ("centred", 2):
        raise InputError("The centred loss of two rows is always zero. Raise subsample_size.")
    runs = schedule.runs
    C, convex = check_number("C", C, positive=True), kernel.definite
    losses: dict[str, Callable[[], Loss]] = {
        "svc": lambda: SVCLoss(C, weigh_classes(class_weight, classes, labels), convex),
        "svr": lambda: SVRLoss(C, check_not_negative("epsilon", epsilon), convex),
        "likelihood": lambda: LikelihoodLoss(C, convex),
        "target": lambda: target_alignment,
        "centred": lambda: centred_alignment,
    }
    objective = Objective(kernel, rows, targets, losses[loss]())

    starts = [starting_weights(kernel, rows.shape[1], rng, fresh=run > 0) for run in range(runs)]
    trainer, history = Trainer(objective, labels, schedule, settings, rng, starts[0]), list[Step]()
    interrupted = False
    try:
        with (
            one_blas_thread(schedule.size <= _SMALL_SUBSAMPLE),
            progress_bar("Aligning", runs * steps, 0, progress) as advance,
        ):
            for step in (s for run, start in enumerate(starts) for s in trainer.run(run, start)):
                history.append(step)
                advance()
                if callback is not None and callback(step):
                    break
    except KeyboardInterrupt:
        interrupted = True
    kernel.set_params(weights=trainer.finish())
    table = pd.DataFrame(history, columns=list(Step._fields))
    return AlignmentResult(
        kernel, table, objective.queries, objective.counts.gram(len(rows)), exact, interrupted
    )


def trainable(kernel: Any, n_features: int) -> QuantumKernel:
    """A copy of a kernel that has weights to train."""
    if not isinstance(kernel, QuantumKernel) or not kernel.program(n_features).n_weights:
        raise InputError(
            "Alignment needs a kernel with weights to train, such as "
            f"qk.FidelityKernel(qk.IQP(), qk.EfficientSU2()), not {kernel!r}."
        )
    return kernel.pinned(n_features)


def generator(random_state: Seed, kernel: QuantumKernel) -> np.random.Generator:
    """A run that is paid for must ask for the same circuits after a crash, and so takes a seed."""
    is_paid = random_state is None and resolve_engine(kernel.engine).keeps_results
    return np.random.default_rng(0 if is_paid else random_state)


def starting_weights(
    kernel: QuantumKernel, n_features: int, rng: np.random.Generator, fresh: bool = False
) -> np.ndarray:
    """The kernel's own weights, or random angles within pi / 4: all zero is often a saddle."""
    if kernel.weights is not None and not fresh:
        return kernel.weight_vector(n_features)
    neutral = clone(kernel).set_params(weights=None).weight_vector(n_features)
    return np.where(neutral == 0, rng.uniform(-np.pi / 4, np.pi / 4, len(neutral)), neutral)
