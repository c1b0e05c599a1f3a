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
from qkern.studies.conduct import Study
from qkern.studies.families.base import Preparation
from qkern.studies.field.entries import Candidate, Role

#: A setting that is far from every classical kernel, and can still be learnt from a few hundred
#: rows. At a time of 0.3 classical models learn its labels as well.
PLANTED = {"time": 1.0, "bandwidth": 0.5, "trotter_steps": 9, "reps": 2, "gamma": 1.0}


def plant_labels(kernel: QuantumKernel, X: np.ndarray, seed: int) -> np.ndarray:
    """Labels that favour a kernel over the RBF kernel at gamma = 1 / D."""
    return relabel(ClassicalFamily(X).gram("rbf", None), kernel(X), seed)


def control_studies(study: Study) -> dict[str, Study]:
    contest, rows, options = study.contest, study.contest.protocol.searched, study.options
    moved = rows.take(np.random.default_rng(options.seed).permutation(len(rows)))
    shuffled = replace(rows, labels=moved.labels, targets=moved.targets)
    # Only the chosen features: new labels would choose others, or another order.
    preparation, kernel = _kernel_to_plant(contest.candidates[0])
    X = scale(contest.whole_split(preparation).X)  # The planted time suits this scale.
    planted = replace(
        rows,
        table=pd.DataFrame(X).add_prefix("x"),
        labels=plant_labels(kernel, X, options.seed),
        classes=np.arange(2),
        identifiers=(),
        targets=None,
    )
    as_planted = replace(
        options,
        preprocessing="none",
        n_features="auto",
        metric=None if rows.is_numeric else options.metric,
    )
    if rows.is_numeric:  # The user's regressors cannot learn classes.
        as_planted = replace(as_planted, quantum=None, classical=None)
    try:
        return {
            "shuffled": replace(study, examples=shuffled),
            "planted": replace(study, options=as_planted, examples=planted),
        }
    except InputError as error:
        raise InputError(f"The controls cannot run on these rows. {error}") from error


def _kernel_to_plant(candidate: Candidate) -> tuple[Preparation, QuantumKernel]:
    """A map's kernel that is nearest to `PLANTED`, so that the search can find it."""
    if candidate.role != Role.MAP:
        raise InputError("The controls plant labels with a feature map, and this study has none.")
    settings = candidate.settings
    wanted = pd.Series(PLANTED | {"subsystem_size": candidate.n_qubits}).filter(settings.columns)
    distances = np.abs(np.log(settings[wanted.index] / wanted)).fillna(10).sum(axis=1)
    family, setting = candidate.locate(distances.idxmin())
    kernel = family.quantum_kernel(setting // family.path_length)
    return family.preparation, kernel.set_params(engine="auto")
