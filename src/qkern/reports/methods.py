"""What it takes to repeat a study: a paragraph for a paper, and code for the model."""

from typing import Any

from sklearn.base import BaseEstimator

from qkern.reports.words import TUNED, axis_name, count, listing, number, span
from qkern.studies.diagnosis import MOST_SURVEYED, SURVEYED_ROWS
from qkern.studies.findings import Findings
from qkern.studies.folds import N_FOLDS
from qkern.studies.metrics import METRICS
from qkern.studies.summary import Summary
from qkern.studies.views import EPSILON

_PAPER = "Egginger, Sakhnenko and Lorenz (A Hyperparameter Study for Quantum Kernel Methods)"
_STORED = "study.model[-1].kernel.feature_map"
_MAPS = {
    "hamiltonian": "the Hamiltonian evolution feature map",
    "iqp": "a two-layer IQP feature map",
    "zz": "a two-layer ZZ feature map",
    "angle": "an angle encoding",
    "reuploading": "an untrained two-layer data re-uploading map",
}
_PREPARATION = {
    "anova": "standardised, and the {} of highest ANOVA F kept",
    "uncorrelated": "dropped where they correlated above 0.75 with an earlier one, standardised, "
    "and the {} of highest ANOVA F kept",
    "pca": "scaled to [0, 1] and reduced to {} principal components",
    "none": "used as they were, all {} of them",
}


def methods(study: Findings) -> str:
    summary = study.summary
    protocol = _nested if summary.protocol == "nested" else _paper
    versions = [f"{name} {version}" for name, version in summary.versions.items()]
    controls = (
        "As controls, the study was repeated on shuffled labels, and on labels constructed after "
        "Huang et al. to favour one kernel of the grid."
    )
    closing = (
        f"The random seed was {summary.seed}; the software was {listing(versions)}; the SHA-256 "
        f"of the data begins {summary.data.hash[:12]}."
    )
    return " ".join([_kernels(study), protocol(study), *[controls] * bool(study.controls), closing])


def _kernels(study: Findings) -> str:
    summary, grid = study.summary, study.summary.grid
    axes = grid["map_axes"] | {name: grid[name] for name in TUNED if name in grid}
    if "distance" not in grid["basis"]:
        del axes["gamma"]
    searched = [
        f"{axis_name(name)} = {listing(list(map(number, values)), 'or')}"
        if len(values) <= 6
        else f"{axis_name(name)} = {span(sorted(values))} ({len(values)} values)"
        for name, values in axes.items()
    ]
    qubits = study.model[-1].kernel_.feature_map.n_qubits(len(summary.data.features))
    data = summary.data
    rows = f"{data.rows_searched:,} of " * (data.rows_searched < data.rows) + f"{data.rows:,} rows"
    task = f" in {len(data.classes)} classes" if data.classes else " with a numeric target"
    simulated = "simulated exactly"
    if summary.shots:
        simulated = (
            f"sampled with {count(summary.shots, 'shot')} a circuit and no device noise, and each "
            "training Gram matrix shifted until it was positive semi-definite"
        )
    own = study.model[-1].kernel.feature_map
    feature_map = _MAPS[grid["map_name"]] if "map_hash" not in grid else None
    if grid["map_name"] in ("iqp", "zz"):
        feature_map = feature_map or f"the feature map {own!r}"
    return (
        f"Support vector machines with the projected quantum kernels of {_PAPER} were compared "
        f"with classical models on {rows}{task}. The states of "
        f"{feature_map or 'a custom feature map'} on {count(qubits, 'qubit')} were {simulated}. "
        f"The quantum grid held {count(summary.plateau.out_of, 'setting')}: {'; '.join(searched)}."
    )


def _nested(study: Findings) -> str:
    summary = study.summary
    classical = study.classical_trials.query("repeat == 0 and fold == 0 and features == 'same'")
    together = "Groups of rows" if summary.data.grouped else "Copies of a row"
    weighted = "Classes were weighted equally. " * (summary.metric != "accuracy")
    linear = "logistic"
    if not summary.data.classes:
        weighted = f"SVMs regressed the standardised target, at epsilon = {EPSILON}. "
        linear = "ridge"
    return (
        f"The classical search held {len(classical):,} settings of RBF, Laplacian, sigmoid, linear "
        f"and cubic SVMs, {linear} regression and a random forest, on the same features. Both were "
        f"scored by {METRICS[summary.metric]} in {summary.repeats} x {N_FOLDS}-fold stratified "
        f"nested cross-validation, with {N_FOLDS - 1} inner folds. {together} were never split. "
        f"{weighted}Within each training fold, gaps were filled with the median and features were "
        f"{_preparation(summary)}. The 95% interval is a t interval on the paired differences, "
        "with the correction of Nadeau and Bengio. Geometric differences are the regularised ones "
        "of Huang et al., minimised over the classical kernels and their gamma; those of the grid "
        f"are on {min(SURVEYED_ROWS, summary.data.rows_searched)} rows, for {MOST_SURVEYED} "
        "kernels at most. This departs from the paper, which only classifies, balances the classes "
        "by dropping rows, selects and sorts features on all rows, ranks settings by their test "
        "score, and leaves the geometric difference unregularised."
    )


def _paper(study: Findings) -> str:
    summary = study.summary
    return (
        "Following that paper, incomplete and repeated rows were dropped and the classes balanced; "
        f"features were {_preparation(summary)}, on all rows. RBF, Laplacian, sigmoid, linear and "
        f"cubic SVMs were searched over {len(study.classical_trials):,} settings. Scores are the "
        f"best test {METRICS[summary.metric]} of each search, and so are optimistic; their "
        "intervals allow for the sampling of test rows, not for that choice. Geometric differences "
        "are unregularised, from classical kernels at gamma = 1/D whose eigenvalues were floored "
        "at 1e-12 N. The paper states neither that floor nor its split, which here was a "
        f"stratified 2:1 with {N_FOLDS}-fold cross-validation on the training part."
        + (
            " The time is that of its Eq. 2 as printed; its figures appear to use half that angle."
            * (summary.grid["map_name"] == "hamiltonian")
        )
    )


def _preparation(summary: Summary) -> str:
    if summary.only_standardised:
        return "standardised"
    text = _PREPARATION[summary.preprocessing].format(len(summary.data.features))
    return text if summary.data.classes else text.replace("ANOVA F", "correlation with the target")


def code(study: Findings) -> str:
    """Python that builds the recommended model again. Users' names appear only as literals."""
    data, svc = study.summary.data, study.model[-1]
    is_custom, is_sample = "map_hash" in study.summary.grid, study.rows is not None
    lines = ["import qkern as qk", "from sklearn.pipeline import make_pipeline", ""]
    if data.source is None:
        lines.append("# X and y are those that qk.study was given, and study is its result.")
    else:
        drop = f", drop={data.unused!r}" * bool(data.unused)
        lines += [
            f"table = qk.read_table({data.source!r}, label={data.label!r}{drop})",
            "X, y = table.iloc[:, :-1], table.iloc[:, -1]",
            *['study = qk.load_study(".")  # the folder of this report'] * (is_custom or is_sample),
        ]
    if is_sample:
        lines.append(
            "X, y = X.take(study.rows, axis=0), y.take(study.rows)  # the sample that it drew"
        )
    lines += [
        f"feature_map = {_STORED if is_custom else _call(svc.kernel.feature_map)}",
        f"kernel = {_call(svc.kernel, 'feature_map')}",
        f"prepare = {_call(study.model['prepare'])}",
        f"model = make_pipeline(prepare, {_call(svc, 'kernel')})",
        "model.fit(X, y)",
    ]
    return "\n".join(lines)


def _call(estimator: BaseEstimator, *variables: str) -> str:
    """A constructor's call: the named variables, and then what differs from the defaults."""
    given: dict[str, Any] = estimator.get_params(deep=False)
    defaults = type(estimator)(*(given[name] for name in variables)).get_params(deep=False)
    changed = [
        f"{name}={_call(value) if isinstance(value, BaseEstimator) else repr(value)}"
        for name, value in given.items()
        if name not in variables
        and value not in (None, [])
        and (value != defaults[name] or name in TUNED)
    ]
    return f"qk.{type(estimator).__name__}({', '.join([*variables, *changed])})"
