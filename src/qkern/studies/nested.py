"""Repeated nested cross-validation: the protocol that gives a verdict.

The inner folds of an outer fold are the other outer folds. A model trained without folds i and j
then validates for both of them, so a repeat takes 15 fits of each setting in place of 25. Every
fit prepares the features afresh, from its own training rows.
"""

import math
from collections.abc import Iterator
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd
from sklearn.base import clone

from qkern.data.clusters import find_clusters
from qkern.data.examples import Examples
from qkern.data.preparation import Preprocessor
from qkern.diagnostics import ClassicalFamily, NearestKernel
from qkern.studies.baselines import Baseline, Forest, Logistic, Ridge, standard_svms
from qkern.studies.diagnosis import SURVEYED_ROWS, survey
from qkern.studies.folds import N_FOLDS, cap_rows, draw_folds
from qkern.studies.inference import corrected_interval, tuned_scores, verdict
from qkern.studies.protocol import Evidence, Protocol, Task
from qkern.studies.quantum import search_map
from qkern.studies.request import Request
from qkern.studies.shot_scores import CURVE_ROWS
from qkern.studies.summary import Comparison
from qkern.studies.views import Fit, View, runs_of

MOST_FITTED_ROWS = 10_000  # whose Gram matrix and the solver's copy of it take 1.6 GB
_HELD_OUT = [*combinations(range(N_FOLDS), 1), *combinations(range(N_FOLDS), 2)]


class Nested(Protocol):
    prefer = "processes"  # forests spend most of their time under the GIL

    def __init__(self, request: Request, examples: Examples):
        rng = np.random.default_rng(request.seed)
        searched = cap_rows(examples, request.max_rows, rng)
        most = MOST_FITTED_ROWS // (1 + examples.is_numeric)  # a regression has each row twice
        fitted = cap_rows(examples, max(most, len(searched)), rng)
        clusters, notes = find_clusters(searched)
        self._folds = draw_folds(searched, clusters, request.repeats, rng)
        super().__init__(
            request, examples, searched, fitted, Preprocessor(), [*examples.gap_notes(), *notes]
        )

        # The verdict compares on the same features. What all of them give is stated beside it.
        self._widths = {"same": self.n_features}
        if self.n_available > self.n_features:
            self._widths["all"] = self.n_available
        self._maps = [self.grid.feature_map(point) for point in self.grid.map_parameters()]
        per_view = len(self._maps) + len(self._widths) * len(self._baselines(1))
        self.n_tasks = request.repeats * len(_HELD_OUT) * per_view

    def tasks(self) -> Iterator[Task]:
        for folds in self._folds:
            for held_out in _HELD_OUT:
                views = [self._view(folds, held_out, width) for width in self._widths.values()]
                for feature_map in self._maps:
                    yield partial(search_map, views[0], self.grid, feature_map, self.shots)
                for view in views:
                    yield from (
                        partial(search, view) for search in self._baselines(view.X.shape[1])
                    )

    def _baselines(self, width: int) -> list[Baseline]:
        """About as many settings as the default quantum grid has, whatever the user's grid is."""
        numeric = self.examples.is_numeric
        return [
            standard_svms(width, numeric),
            Ridge() if numeric else Logistic(),
            Forest(self.seed),
        ]

    def _view(self, folds: list[np.ndarray], held_out: tuple[int, ...], width: int) -> View:
        train = np.concatenate([rows for k, rows in enumerate(folds) if k not in held_out])
        parts = [train, *(folds[k] for k in held_out)]
        rows = self.searched.take(np.concatenate(parts))
        preprocessor = clone(self.preprocessor).set_params(n_features=width)
        X = preprocessor.fit(rows.table[: len(train)], rows.y[: len(train)]).transform(rows.table)
        # A feature can be constant in these training rows. Zeros keep the number of qubits.
        X = np.pad(X, [(0, 0), (0, width - X.shape[1])])
        fit = Fit(np.arange(len(train)), runs_of(parts)[1:])
        return View(X, rows.y, len(train), [fit], self.metric)

    def weigh(self, results: list[np.ndarray]) -> Evidence:
        inner, outer = self._by_fold(results)
        settings = self.grid.settings()
        baselines = pd.concat(
            [
                search.settings().assign(features=name)
                for name, width in self._widths.items()
                for search in self._baselines(width)
            ],
            ignore_index=True,
        )

        def trials(table: pd.DataFrame, columns: slice) -> pd.DataFrame:
            repeat, fold = np.divmod(np.arange(len(outer)), N_FOLDS)
            table = pd.DataFrame({"repeat": repeat, "fold": fold}).merge(table, how="cross")
            return table.assign(
                cv_score=inner[:, columns].ravel(), test_score=outer[:, columns].ravel()
            )

        count = len(settings)
        quantum, classical = trials(settings, slice(count)), trials(baselines, slice(count, None))
        scores = tuned_scores(quantum, classical)
        interval = corrected_interval(scores["quantum"] - scores["classical"], N_FOLDS)
        means = {name: float(values.mean()) for name, values in scores.items()}
        comparison = Comparison(
            quantum_score=means.pop("quantum"),
            classical_score=means.pop("classical"),
            classical_score_all_features=means.pop("all features", None),
            baseline_scores=means,
            verdict=verdict(interval),
            interval=interval,
        )
        return Evidence(comparison, quantum, classical, outer[:, :count])

    def _by_fold(self, results: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """Inner and outer scores, each (outer folds, all settings in the order of `tasks`)."""
        per_view = len(results) // (len(self._folds) * len(_HELD_OUT))
        views = [np.vstack(results[k : k + per_view]) for k in range(0, len(results), per_view)]
        inner, outer = np.zeros((2, len(self._folds), N_FOLDS, len(views[0])))
        for number, scores in enumerate(views):
            repeat, split = divmod(number, len(_HELD_OUT))
            match _HELD_OUT[split]:
                case (fold,):
                    outer[repeat, fold] = scores[:, 0]
                case (first, second):
                    inner[repeat, first] += scores[:, 1] / (N_FOLDS - 1)
                    inner[repeat, second] += scores[:, 0] / (N_FOLDS - 1)
        return inner.reshape(-1, inner.shape[-1]), outer.reshape(-1, outer.shape[-1])

    def reference_kernel(self, X: np.ndarray, gram: np.ndarray) -> NearestKernel:
        return ClassicalFamily(X).nearest(gram)

    def folded(self) -> View:
        labels, rng = self.searched.labels, np.random.default_rng(self.seed)
        share = CURVE_ROWS / len(labels)

        def thinned(fold: np.ndarray) -> np.ndarray:
            classes = (rng.permutation(fold[labels[fold] == label]) for label in np.unique(labels))
            return np.concatenate([rows[: math.ceil(share * len(rows))] for rows in classes])

        return View.of_folds(
            self.prepared, self.searched.y, list(map(thinned, self._folds[0])), self.metric
        )

    def with_differences(self, trials: pd.DataFrame) -> pd.DataFrame:
        X = self.prepared[self.sample(SURVEYED_ROWS)]
        rng = np.random.default_rng(self.seed)
        return trials.assign(gd_nearest=np.resize(survey(self.grid, X, rng), len(trials)))
