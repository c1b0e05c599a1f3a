"""The full grid of the paper's protocol, beside batched NumPy with scikit-learn's SVC.

    uv run python benchmarks/study.py FOLDER_WITH_THE_CSV_FILES

Target: 60x (aim 100x), in under 1 GB. qkern's time is the whole command's. The baseline is timed
on a random sample of the Gram matrices, on all cores, and scaled up. It is not charged for
starting, for reading the data, for the classical kernels' SVMs or for a report.
"""

import argparse
import tempfile
import time
from dataclasses import replace
from functools import reduce
from itertools import combinations
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.svm import SVC
from timing import duration, header, row, run_qkern

import qkern as qk
from qkern.data.examples import Examples
from qkern.studies.families.base import Preparation
from qkern.studies.options import Options
from qkern.studies.paper import PaperStudy

DATA_SETS = ("diabetes", "phoneme", "blood_transfusion")
FULL_GRID = ("--protocol", "paper", "--grid", "full")
CLASSICAL = {
    "rbf": {},
    "linear": {},
    "polynomial": {"coef0": 0},
    "laplacian": {},
    "sigmoid": {"coef0": 0},
}
STATE_AXES = ["time", "trotter_steps"]
GRAM_AXES = [*STATE_AXES, "subsystem_size", "basis", "gamma"]


def simulate(X, time, steps):
    qubits = qk.HamiltonianEvolution().pinned(X.shape[1]).initial_state
    start = reduce(np.multiply.outer, qubits / np.linalg.norm(qubits, axis=1, keepdims=True))
    states = np.broadcast_to(start, (len(X), *start.shape))
    angles = (2 * time / steps * X.T).reshape(X.shape[1], -1, *[1] * start.ndim)
    for _ in range(steps):
        for j, angle in enumerate(angles):
            states = np.cos(angle) * states - 1j * np.sin(angle) * states.swapaxes(j + 1, j + 2)
    return states


def mean_overlaps(states, size):
    features = []
    for kept in combinations(range(1, states.ndim), size):
        matrices = np.moveaxis(states, kept, range(1, size + 1)).reshape(len(states), 2**size, -1)
        density = matrices @ matrices.conj().mT
        features.append((density.real + density.imag).reshape(len(states), -1))
    stacked = np.hstack(features)
    return stacked @ stacked.T / len(features)


def inverse_root(gram):
    values, vectors = np.linalg.eigh(gram / gram.diagonal().mean())
    return vectors / np.sqrt(np.maximum(values, 1e-12 * len(gram)))


def baseline(view, roots, trials, shares):
    """One Gram matrix's results, and its seconds, with its share of the work done for several."""
    setting, clock = trials.iloc[0], [time.perf_counter()]
    states = simulate(view.X, setting["time"], setting["trotter_steps"])
    clock.append(time.perf_counter())
    gram = mean_overlaps(states, setting["subsystem_size"])
    clock.append(time.perf_counter())
    own = gram.diagonal()
    if setting["basis"] == "distance":
        gram = np.exp(-setting["gamma"] * (np.add.outer(own, own) - 2 * gram))
    elif setting["basis"] == "inner":
        gram = gram / own[view.trained].mean()
    else:
        gram = gram / np.sqrt(np.outer(own, own))
    scores = []
    for train, (test,), _ in view.fits:
        block, against = gram[np.ix_(train, train)], gram[np.ix_(test, train)]
        models = (SVC(kernel="precomputed", C=C).fit(block, view.y[train]) for C in trials["C"])
        scores.append([np.mean(model.predict(against) == view.y[test]) for model in models])
    scaled = gram / gram.diagonal().mean()
    differences = [np.linalg.eigvalsh(root.T @ scaled @ root)[-1] ** 0.5 for root in roots]
    clock.append(time.perf_counter())
    ours = trials[[f"gd_{name}" for name in CLASSICAL]].iloc[0].to_numpy()
    errors = np.abs(scores[-1] - trials["test_score"].to_numpy())
    return np.diff(clock) @ shares, errors, np.abs(ours / differences - 1)


def compare(path, sample):
    with tempfile.TemporaryDirectory() as folder:
        ours, peak = run_qkern("study", path, *FULL_GRID, "--out", folder)
        trials = pd.read_parquet(Path(folder, "trials.parquet"))

    table = pd.read_csv(path)
    examples = Examples.of(table.iloc[:, :-1], table.iloc[:, -1])
    contest = PaperStudy(Options(protocol="paper"), examples).contest
    whole = contest.whole_split(Preparation(contest.candidates[0].width))
    view = replace(whole, fits=contest.protocol.finals.fits)
    roots = [
        inverse_root(pairwise_kernels(view.X, metric=n, **more)) for n, more in CLASSICAL.items()
    ]
    grams = [rows for _, rows in trials.groupby(GRAM_AXES, dropna=False)]
    counts = [trials.groupby(GRAM_AXES[:k]).ngroups for k in (2, 3)]
    shares = np.array([*counts, len(grams)]) / len(grams)
    chosen = np.random.default_rng(0).choice(len(grams), sample, replace=False)
    results = joblib.Parallel(-1)(
        joblib.delayed(baseline)(view, roots, grams[k], shares) for k in chosen
    )
    seconds, score_errors, g_errors = map(np.array, zip(*results, strict=True))
    seconds = seconds * len(grams) / joblib.cpu_count()
    row(
        path.stem,
        duration(ours),
        f"{peak / 1e6:.0f} MB",
        f"{duration(seconds.mean())} ± {seconds.std() / sample**0.5:.0f}",
        f"{seconds.mean() / ours:.0f}x",
        f"{np.mean(score_errors < 1e-9):.1%}",
        f"{score_errors.mean():.5f}",
        f"{np.median(g_errors):.0e}, {g_errors.max():.0e}",
    )
    return ours, seconds.mean()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sample", type=int, default=300, help="Gram matrices for the baseline")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:  # compiles, if need be
        run_qkern("study", options.folder / "diabetes.csv", *FULL_GRID, "--out", scratch)
    agreement = "equal test scores", "mean difference", "error in g: median, most"
    header("data", "qkern", "memory", "baseline", "speed-up", *agreement)
    times = [compare(options.folder / f"{name}.csv", options.sample) for name in DATA_SETS]
    ours, theirs = np.sum(times, axis=0)
    row("together", duration(ours), "", duration(theirs), f"{theirs / ours:.0f}x", "", "", "")
