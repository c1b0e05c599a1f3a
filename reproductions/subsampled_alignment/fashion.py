"""The real-data comparison and Appendix B's Pegasos sweep, with Fashion-MNIST in BRACS's place.

Settings are chosen by F1 on a fifth of the training rows. Models are then fitted on all of them.
"""

from functools import partial

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.base import BaseEstimator
from sklearn.metrics import f1_score, roc_auc_score
from sklearn.model_selection import GridSearchCV, StratifiedShuffleSplit
from sklearn.svm import SVC

import qkern as qk

from .data import Split
from .settings import ANSAETZE, SEED, Settings
from .training import Run, at_start, default_runs, paper_runs, svc_loss, train

_search = partial(
    GridSearchCV,
    scoring="f1",
    cv=StratifiedShuffleSplit(1, test_size=0.2, random_state=SEED),
    error_score="raise",
)


def measure(data: Split, settings: Settings, jobs: int) -> dict[str, pd.DataFrame]:
    """A row for each baseline, each run of alignment and each run of Pegasos."""
    kernels = [qk.FidelityKernel(qk.IQP(bandwidth)) for bandwidth in settings.bandwidths]
    plain = max(kernels, key=lambda kernel: _tuned(kernel(data.X), data, settings).best_score_)
    starts = {ansatz: at_start(plain, ansatz, data.X.shape[1]) for ansatz in ANSAETZE}
    untrained = {"no ansatz": plain} | {f"{name} untrained": k for name, k in starts.items()}
    baselines = [_classical(data, settings)] + [
        {"model": name, "setting": f"bandwidth={plain.feature_map.bandwidth}"}
        | _kernel_scores(kernel, data, settings)
        for name, kernel in untrained.items()
    ]
    runs = [
        *paper_runs(((len(data.X), 1),), settings.fashion_full_steps, 1),
        *paper_runs(settings.fashion_shapes, settings.fashion_steps, settings.runs),
        *default_runs(settings),
    ]
    parallel = Parallel(jobs, verbose=1)
    aligned = parallel(delayed(_aligned)(starts[run.ansatz], data, settings, run) for run in runs)

    pegasos = partial(qk.PegasosSVC, starts["HE"], align=True, optimizer="spsa-paper")
    short = pegasos(steps=settings.pegasos_tuning_steps, random_state=SEED)
    chosen = _search(short, {"C": settings.pegasos_Cs}, refit=False).fit(data.X, data.y)
    sweep = parallel(
        delayed(_pegasos)(pegasos(steps=steps, random_state=seed, **chosen.best_params_), data)
        for steps, count in settings.pegasos_sweep
        for seed in range(count)
    )
    return {
        "fashion_baselines": pd.DataFrame(baselines),
        "fashion_runs": pd.DataFrame(aligned).assign(data="fashion"),
        "pegasos_runs": pd.DataFrame(sweep),
    }


def _classical(data: Split, settings: Settings) -> dict[str, object]:
    grids = [
        {"kernel": ["rbf"], "C": settings.Cs, "gamma": settings.gammas},
        {"kernel": ["poly", "linear"], "C": settings.Cs},  # with no offset, gamma only rescales C
    ]
    search = _search(SVC(), grids).fit(data.X, data.y)
    chosen = dict(search.best_params_)
    C, setting = chosen.pop("C"), " ".join(f"{name}={value}" for name, value in chosen.items())
    return {"model": "classical", "setting": setting, "C": C} | _scores(search, data.X_test, data)


def _aligned(
    start: qk.FidelityKernel, data: Split, settings: Settings, run: Run
) -> dict[str, object]:
    result, queries = train(start, data, run)
    return run._asdict() | _kernel_scores(result.kernel, data, settings) | {"queries": queries}


def _pegasos(model: qk.PegasosSVC, data: Split) -> dict[str, object]:
    model.fit(data.X, data.y)
    row = {"steps": model.steps, "seed": model.random_state, "C": model.C}
    return row | _scores(model, data.X_test, data) | {"queries": model.queries_}


def _tuned(gram: np.ndarray, data: Split, settings: Settings) -> GridSearchCV:
    return _search(SVC(kernel="precomputed"), {"C": settings.Cs}).fit(gram, data.y)


def _kernel_scores(kernel: qk.FidelityKernel, data: Split, settings: Settings) -> dict[str, float]:
    gram = kernel(data.X)
    search = _tuned(gram, data, settings)
    scores = _scores(search, kernel(data.X_test, data.X), data)
    return search.best_params_ | scores | {"loss_on_all_rows": svc_loss(gram, data.y)}


def _scores(model: BaseEstimator, inputs: np.ndarray, data: Split) -> dict[str, float]:
    """On the test rows. F1 is that of the shirts."""
    decisions = model.decision_function(inputs)
    return {
        "roc_auc": roc_auc_score(data.y_test, decisions),
        "f1": f1_score(data.y_test, decisions > 0),
    }
