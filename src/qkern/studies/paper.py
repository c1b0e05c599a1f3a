"""The protocol of Egginger, Sakhnenko and Lorenz (their Section III).

It prepares the features on all rows and ranks settings by their test score, so its figures are
optimistic and it gives no verdict. The paper does not state its split: here it is a stratified
2:1, with five-fold cross-validation on the training part.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedKFold, train_test_split

from qkern.data.clusters import row_kinds
from qkern.data.examples import Examples
from qkern.data.preparation import Preprocessor
from qkern.diagnostics import ClassicalReferences, NearestKernel, geometric_difference
from qkern.errors import InputError
from qkern.kernels import CLASSICAL_KERNELS, ClassicalGrams
from qkern.studies.baselines import KernelSVMs
from qkern.studies.folds import N_FOLDS
from qkern.studies.protocol import Evidence, Protocol, Task
from qkern.studies.quantum import search_map
from qkern.studies.request import Request
from qkern.studies.summary import Comparison
from qkern.studies.views import View

_ROWS_OF_A_CLASS = 100
_LEAST_ROWS_OF_A_CLASS = 8  # which leave one for each fold


class Paper(Protocol):
    prefer = "threads"  # its time goes to compiled code, and processes take a second to start

    def __init__(self, request: Request, examples: Examples):
        rows, notes = _balanced_rows(examples, np.random.default_rng(request.seed))
        preprocessor = Preprocessor(min_variance=0.001, best_first=True, clip=False)
        super().__init__(request, examples, rows, rows, preprocessor, notes)
        self.view = self._split(self.prepared)
        usual = [1 / self.n_features, 1 / (self.n_features * self.view.X.var())]
        gammas = sorted({float(f"{gamma:.12g}") for gamma in [*self.grid.gamma, *usual]})
        self._baseline = KernelSVMs(gammas, gammas, self.grid.C)
        self.n_tasks = 1 + len(self.grid.map_parameters())

    def _split(self, X: np.ndarray) -> View:
        labels, seed = self.searched.labels, self.seed
        train, test = train_test_split(
            np.arange(len(X)), test_size=len(X) // 3, stratify=labels, random_state=seed
        )
        folds = [train[rows] for _, rows in StratifiedKFold(N_FOLDS).split(train, labels[train])]
        return View.of_folds(X, labels, folds, self.metric, test)

    def tasks(self) -> Iterator[Task]:
        yield partial(self._baseline, self.view)
        grams = ClassicalGrams(self.view.X, self.view.X)
        references = ClassicalReferences(
            [grams.gram(kernel, 1 / self.n_features) for kernel in CLASSICAL_KERNELS]
        )
        for point in self.grid.map_parameters():
            yield partial(
                search_map,
                self.view,
                self.grid,
                self.grid.feature_map(point),
                self.shots,
                references,
            )

    def weigh(self, results: list[np.ndarray]) -> Evidence:
        def scored(settings: pd.DataFrame, scores: np.ndarray) -> pd.DataFrame:
            cv_score = scores[:, :N_FOLDS].mean(axis=1)
            return settings.assign(cv_score=cv_score, test_score=scores[:, N_FOLDS])

        quantum = np.vstack(results[1:])
        trials = scored(self.grid.settings(), quantum)
        trials[[f"gd_{kernel}" for kernel in CLASSICAL_KERNELS]] = quantum[:, N_FOLDS + 1 :]
        classical = scored(self._baseline.settings(), results[0])
        best = classical.groupby("model", sort=False)["test_score"].max()
        comparison = Comparison(
            float(trials["test_score"].max()), float(best.max()), best.to_dict()
        )
        return Evidence(comparison, trials, classical, quantum[:, :N_FOLDS].T)

    def folded(self) -> View:
        return self.view

    def reference_kernel(self, X: np.ndarray, gram: np.ndarray) -> NearestKernel:
        gamma = 1 / self.n_features
        rbf = ClassicalGrams(X, X).gram("rbf", gamma)
        return NearestKernel("rbf", gamma, geometric_difference(rbf, gram, regularization=None))


def _balanced_rows(examples: Examples, rng: np.random.Generator) -> tuple[Examples, list[str]]:
    if examples.is_numeric:
        raise InputError(
            f"The paper's protocol takes two classes, and {examples.label_name!r} is a quantity."
        )
    if len(examples.classes) != 2:
        raise InputError(
            f"The paper's protocol takes two classes, and {examples.label_name!r} has "
            f"{len(examples.classes)}. Use the nested protocol."
        )
    if examples.groups is not None:
        raise InputError("The paper's protocol cannot keep groups together. Use the nested one.")
    gaps = examples.features.dropna(axis=1, how="all").isna()
    incomplete = gaps.any(axis=1).to_numpy()
    repeated = (
        pd.Series(2 * row_kinds(examples.features) + examples.labels).duplicated().to_numpy()
        & ~incomplete
    )
    usable = examples.take(np.flatnonzero(~incomplete & ~repeated))
    count = min(*np.bincount(usable.labels, minlength=2), _ROWS_OF_A_CLASS)
    if count < _LEAST_ROWS_OF_A_CLASS:
        raise InputError(
            f"Too few rows: the paper's protocol needs {_LEAST_ROWS_OF_A_CLASS} complete, distinct "
            f"rows of each class, and one class of {examples.label_name!r} has {count}."
            + (f" Column {gaps.sum().idxmax()!r} has the most gaps." if incomplete.any() else "")
        )
    note = (
        f"As in the paper, {incomplete.sum():,} incomplete and {repeated.sum():,} repeated rows "
        f"were dropped, {count} of each class drawn, and features of variance under 0.001 left out."
    )
    return usable.sample(np.array([count, count]), rng), [note]
