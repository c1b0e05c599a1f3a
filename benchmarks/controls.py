"""Whether the default study's verdict can be trusted: labels with no signal, and planted ones.

uv run python benchmarks/controls.py FOLDER_WITH_THE_CSV_FILES
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics.pairwise import rbf_kernel
from timing import header, row

import qkern as qk


def shuffled(table, seed):
    labels = np.random.default_rng(seed).permutation(table["DEATH_EVENT"])
    return table.drop(columns=["time", "DEATH_EVENT"]), labels


def planted(seed):
    X = np.random.default_rng(seed).normal(size=(300, 5))
    kernel = qk.ProjectedKernel(qk.HamiltonianEvolution(time=1.0), subsystem_size=6)
    return X, qk.relabel(rbf_kernel(X), kernel(X), random_state=seed)


if __name__ == "__main__":
    heart = pd.read_csv(Path(sys.argv[1], "heart_failure.csv"))
    header("labels", "quantum wins", "classical wins", "quantum, %", "classical, %", "difference")
    for title, data_sets in {
        "heart failure, shuffled": [shuffled(heart, seed) for seed in range(20)],
        "planted": [planted(seed) for seed in range(5)],
    }.items():
        found = [qk.study(X, y, progress=False).summary for X, y in data_sets]
        verdicts = [summary.verdict for summary in found]
        wins = (
            f"{verdicts.count(f'{side}_better')} of {len(found)}"
            for side in ("quantum", "classical")
        )
        scores = 100 * np.array([[s.quantum_score, s.classical_score] for s in found])
        gaps = scores[:, 0] - scores[:, 1]
        row(title, *wins, *scores.mean(axis=0).round(1), f"{gaps.min():+.1f} to {gaps.max():+.1f}")
