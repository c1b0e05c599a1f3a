"""Appendix E's grid on the ad hoc and coset data, and the losses along each run."""

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.base import clone
from sklearn.metrics import f1_score, roc_auc_score
from sklearn.model_selection import StratifiedKFold
from sklearn.svm import SVC

import qkern as qk

from .data import Split
from .settings import ANSAETZE, Settings
from .training import Run, at_start, default_runs, paper_runs, svc_loss, train

_CHECKPOINTS = 8  # at which the loss on all training rows is measured


def measure(ad_hoc: Split, cosets: Split, settings: Settings, jobs: int) -> dict[str, pd.DataFrame]:
    """A row for each run, and each setting's mean loss at each step."""
    tasks = []
    for name, data, feature_map, steps in (
        ("ad hoc", ad_hoc, qk.ZZ(), settings.ad_hoc_steps),
        ("cosets", cosets, qk.Covariant(), settings.coset_steps),
    ):
        shapes = ((len(data.X), 1), *settings.synthetic_shapes)
        untrained = [Run("untrained", ansatz, 0, 0, 0, 0) for ansatz in ANSAETZE]
        runs = [*untrained, *paper_runs(shapes, steps, settings.runs), *default_runs(settings)]
        tasks += [delayed(_run)(name, qk.FidelityKernel(feature_map), data, run) for run in runs]
    rows, curves = zip(*Parallel(jobs, verbose=1)(tasks), strict=True)
    losses = pd.concat(curves).groupby(["data", "optimizer", "ansatz", "k", "s", "step"]).mean()
    return {"synthetic_runs": pd.DataFrame(rows), "synthetic_losses": losses.reset_index()}


def _run(
    name: str, plain: qk.FidelityKernel, data: Split, run: Run
) -> tuple[dict[str, object], pd.DataFrame | None]:
    start, row = at_start(plain, run.ansatz, data.X.shape[1]), {"data": name, **run._asdict()}
    if not run.steps:
        return row | _scores(start, data) | {"queries": 0}, None
    result, queries = train(start, data, run)
    curve = result.history.set_index("step")[["loss"]]
    for step in np.unique(np.linspace(0, run.steps, _CHECKPOINTS + 1).astype(int)):
        # A run that met its tolerance early stays at its last weights.
        weights = [start.weights, *result.history.weights][min(step, len(result.history))]
        gram = clone(start).set_params(weights=weights)(data.X)
        curve.loc[step, "loss_on_all_rows"] = svc_loss(gram, data.y)
    curve = curve.reset_index().assign(**row).drop(columns=["steps", "seed"])
    return row | _scores(result.kernel, data) | {"queries": queries}, curve


def _scores(kernel: qk.FidelityKernel, data: Split) -> dict[str, float]:
    """Test scores at C = 1, and the deviation of F1 over ten folds of the training rows.

    F1 is the mean over both classes, which is what the paper's 0.9687 for one error in 32 fits.
    """
    gram, y = kernel(data.X), data.y
    model = SVC(kernel="precomputed")
    folds = []
    for fit, held in StratifiedKFold(10).split(gram, y):
        predicted = model.fit(gram[np.ix_(fit, fit)], y[fit]).predict(gram[np.ix_(held, fit)])
        folds.append(f1_score(y[held], predicted, average="macro"))
    decisions = model.fit(gram, y).decision_function(kernel(data.X_test, data.X))
    return {
        "roc_auc": roc_auc_score(data.y_test, decisions),
        "f1": f1_score(data.y_test, decisions > 0, average="macro"),
        "fold_sd": float(np.std(folds)),
    }
