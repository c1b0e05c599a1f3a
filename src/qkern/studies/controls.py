"""Controls: the same study on labels with no signal, and on labels that suit a quantum kernel.

Together they show what a study can detect on these rows and features.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.preprocessing import scale

from qkern.diagnostics import ClassicalFamily, relabel
from qkern.errors import InputError
from qkern.kernels import QuantumKernel
from qkern.studies.plans import make_plan
from qkern.studies.protocol import Protocol

#: A setting that is far from every classical kernel, and can still be learnt from a few hundred
#: rows. At a time of 0.3 classical models learn its labels as well.
PLANTED = {"time": 1.0, "bandwidth": 0.5, "trotter_steps": 9, "gamma": 1.0}


def plant_labels(kernel: QuantumKernel, X: np.ndarray, seed: int) -> np.ndarray:
    """Labels that favour a kernel over the RBF kernel at gamma = 1 / D."""
    return relabel(ClassicalFamily(X).gram("rbf", None), kernel(X), seed)


def control_plans(plan: Protocol) -> dict[str, Protocol]:
    rows, request = plan.searched, plan.request
    moved = rows.take(np.random.default_rng(request.seed).permutation(len(rows)))
    shuffled = replace(rows, labels=moved.labels, targets=moved.targets)
    # Only the chosen features: new labels would choose others, or another order.
    X = scale(plan.prepared)  # since the planted time suits standardised features
    planted = replace(
        rows,
        table=pd.DataFrame(X).add_prefix("x"),
        labels=plant_labels(_kernel_to_plant(plan), X, request.seed),
        classes=np.arange(2),
        identifiers=(),
        targets=None,
    )
    as_planted = replace(
        request, preprocessing="none", metric=None if rows.is_numeric else request.metric
    )
    try:
        return {
            "shuffled": make_plan(request, shuffled),
            "planted": make_plan(as_planted, planted),
        }
    except InputError as error:
        raise InputError(f"The controls cannot run on these rows. {error}") from error


def _kernel_to_plant(plan: Protocol) -> QuantumKernel:
    """The grid's nearest to `PLANTED` on all qubits, so that the search can find it."""
    settings = plan.grid.settings()
    wanted = pd.Series(PLANTED | {"subsystem_size": plan.n_qubits}).filter(settings.columns)
    distances = np.abs(np.log(settings[wanted.index] / wanted)).fillna(10).sum(axis=1)
    return plan.grid.kernel(settings.loc[distances.idxmin()])
