"""The paper's tables beside ours."""

import pandas as pd

import qkern as qk

from .experiments import ANGLES, MAIN_BASES, REDUCED_TIMES, RELABELLED, Results

# Table IV: the mean accuracy, its deviation over orders, and the same for g.
_ORDERS = {
    1: (0.87, 0.01, 61.82, 5.73),
    2: (0.66, 0.03, 220.61, 14.25),
    3: (0.85, 0.03, 103.17, 12.91),
    4: (0.59, 0.02, 275653.97, 75473.20),
    5: (0.65, 0.02, 94790.87, 32293.60),
    6: (0.72, 0.02, 382.86, 66.67),
    7: (0.61, 0.03, 986.72, 227.56),
    8: (0.88, 0.01, 685.82, 30.94),
    9: (0.87, 0.02, 26158.52, 7031.87),
    10: (0.78, 0.06, 389.69, 130.32),
    11: (0.72, 0.04, 200.71, 43.88),
}
# Tables III and V, in the order of RELABELLED: best classical, best quantum, separation, g.
_RELABELLED = [
    (0.63, 0.64, 0.02, 1137.29),
    (0.56, 0.71, 0.15, 2059.87),
    (0.65, 0.81, 0.16, 2619.80),
    (0.83, 0.83, 0.00, 3.53),
    (0.88, 0.86, -0.02, 4.56),
    (0.88, 0.87, -0.01, 8.34),
    (0.61, 0.72, 0.11, 2026.57),
    (0.62, 0.66, 0.04, 3417.23),
    (0.59, 0.80, 0.21, 2619.80),
    (0.88, 0.86, -0.02, 7.73),
    (0.88, 0.88, 0.00, 118.74),
    (0.87, 0.90, 0.03, 8.34),
]
_TRIMMED = {1: 0.03, 8: 0.03}  # Section III-E


def combined(results: Results) -> qk.Analysis:
    return qk.Analysis(results.main, {n: _TRIMMED.get(n, 0) for n in results.main})


def reduced(analysis: qk.Analysis, factor: float) -> pd.DataFrame:
    """The trials of Section V's grid, which is part of the full one."""
    trials = analysis.where(time=factor * REDUCED_TIMES, trotter_steps=9, basis=MAIN_BASES).trials
    whole = trials["subsystem_size"] == trials.groupby("study")["subsystem_size"].transform("max")
    return trials[whole & trials["gamma"].fillna(1).between(0.099, 10.01)]


def best_scores(results: Results, analysis: qk.Analysis) -> pd.DataFrame:
    """Figs. 1, 12, 13 and 15: the best test accuracy of each kind of model on each data set."""
    summaries = {n: study.summary for n, study in results.main.items()}
    parts = [
        pd.DataFrame(
            {"classical": s.classical_score, "quantum": s.quantum_score, **s.baseline_scores}
            for s in summaries.values()
        ).set_axis(list(summaries)),
        analysis.trials.groupby(["study", "basis"])["test_score"].max().unstack(),
        *(
            reduced(analysis, factor)
            .groupby("study")["test_score"]
            .max()
            .rename(f"reduced, {name}")
            for name, factor in ANGLES.items()
        ),
    ]
    return pd.concat(parts, axis=1).rename_axis("data set")


def orders(results: Results) -> pd.DataFrame:
    """Table IV. The columns are (source, measure)."""
    measures = ["accuracy", "accuracy std", "g", "g std"]
    parts = {"paper": pd.DataFrame(_ORDERS, measures).T.loc[list(results.orders)]}
    for name, factor in ANGLES.items():
        part = qk.Analysis(results.orders).where(time=factor * REDUCED_TIMES)
        found = [part.sensitivity("feature_order", target) for target in ("test_score", "gd_rbf")]
        parts[name] = pd.concat(found, axis=1).set_axis(measures, axis=1)
    return pd.concat(parts, axis=1).rename_axis("data set")


def relabelled(results: Results) -> pd.DataFrame:
    """Tables III and V. The columns are (source, measure)."""
    index = pd.MultiIndex.from_tuples(RELABELLED, names=["alpha", "t", "K"])
    parts = {"paper": pd.DataFrame(_RELABELLED, index, ["classical", "quantum", "separation", "g"])}
    for angle, rows in results.relabelled.groupby("angle"):
        parts[angle] = rows.drop(columns="angle").set_index(index.names)
    return pd.concat(parts, axis=1)


def variants(results: Results) -> pd.DataFrame:
    """Figs. 27 and 28: what each variant does to the median accuracy, the best one and g."""
    rows = {}
    for key, study in results.variants.items():
        usual = results.main[key[0]].trials.query("basis in @MAIN_BASES and random_state == 0")
        both = {"usual": usual, "variant": study.trials}
        rows[key] = {
            f"{measure}, {name}": trials[column].agg(how)
            for measure, column, how in [
                ("median", "test_score", "median"),
                ("best", "test_score", "max"),
                ("median g", "gd_rbf", "median"),
            ]
            for name, trials in both.items()
        }
    return pd.DataFrame(rows).T.rename_axis(["data set", "variant"])
