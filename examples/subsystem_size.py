"""How do the score and g depend on the subsystem size K, as the qubits grow from 6 to 14?

Egginger, Sakhnenko and Lorenz varied K on up to 6 qubits, and left more qubits as an open question.

    uv run python examples/subsystem_size.py [DATA]
"""

import sys

import pandas as pd

import qkern as qk

table = qk.read_table(sys.argv[1] if len(sys.argv) > 1 else "breast-cancer")
rows = {}
for n_qubits in 6, 10, 14:
    grid = {
        "time": [1 / 16, 1 / 8, 1 / 4, 1 / 2, 1],
        "subsystem_size": [1, 2, 3, n_qubits - 1, n_qubits],
        "basis": "distance",
    }
    X, y = table.iloc[:, :-1], table.iloc[:, -1]
    studies = [
        qk.study(X, y, None, grid, "paper", seed, n_features=n_qubits - 1) for seed in range(3)
    ]
    analysis = qk.Analysis(studies)
    columns = {
        "tuned score": analysis.marginal("subsystem_size", best=["time", "gamma", "C"]),
        "score at t = 1": analysis.where(time=1).marginal("subsystem_size", best=["gamma", "C"]),
        "g at t = 1": analysis.where(time=1, gamma=1).marginal("subsystem_size", target="gd_rbf"),
    }
    rows[n_qubits] = pd.DataFrame({name: found["mean"] for name, found in columns.items()})
print(pd.concat(rows, names=["qubits"]).round(3))
