"""What it takes to repeat a study: a paragraph for a paper, and code for the model."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone

from qkern.kernels.circuit_counts import NEW_ROWS
from qkern.reports.plan import minutes
from qkern.reports.scores import validation
from qkern.reports.words import TUNED, Units, axis_name, count, listing, number, span
from qkern.studies.contest.racing import HEAT_ROWS, LEADERS
from qkern.studies.contest.sampling import N_FOLDS
from qkern.studies.families.baselines import BASELINES
from qkern.studies.field.entries import Role
from qkern.studies.field.maps import MAPS
from qkern.studies.results.examination import MOST_SURVEYED, SURVEYED_ROWS
from qkern.studies.results.findings import Findings
from qkern.studies.results.summary import Summary
from qkern.studies.splits import EPSILON

_PAPER = "Egginger, Sakhnenko and Lorenz"
_STORED = "study.model[-1].kernel.feature_map"
_PREPARATION = {
    "patterns": "standardised, and where fewer were kept, ranked by ANOVA F plus any significant "
    "chi-squared effect of their quartiles, alone or in pairs",
    "anova": "standardised, and where fewer were kept, ranked by ANOVA F",
    "uncorrelated": "dropped where they correlated above 0.75 with an earlier one, standardised, "
    "and ranked by ANOVA F",
    "pca": "scaled to [0, 1] and reduced to principal components",
    "none": "used as they were",
}


def methods(study: Findings) -> str:
    summary = study.summary
    sentences = [
        *_quantum(study),
        *(_nested(study) if summary.protocol == "nested" else _paper(study)),
    ]
    if study.controls:
        sentences.append(
            "As controls, the study was repeated on shuffled labels, and on labels constructed "
            "after Huang et al. to favour one of its kernels."
        )
    versions = [f"{name} {version}" for name, version in summary.versions.items()]
    sentences.append(
        f"The random seed was {summary.seed}; the software was {listing(versions)}; the SHA-256 "
        f"of the data begins {summary.data.hash[:12]}."
    )
    return " ".join(sentences)


def _quantum(study: Findings) -> Iterator[str]:
    summary, data = study.summary, study.summary.data
    rows = f"{data.rows:,} rows"
    if data.rows_searched < data.rows:
        rows = f"{data.rows_searched:,} of {rows}"
    task = f"in {len(data.classes)} classes" if data.classes else "with a numeric target"
    names = [row.name for row in summary.leaderboard if row.side == "quantum"]
    yield (
        f"On {rows} {task}, the quantum side had {count(len(names), 'candidate')}: "
        f"{'; '.join(names)}."
    )
    if summary.omitted:
        yield f"These were not tried: {'; '.join(entry.name for entry in summary.omitted)}."
    if summary.has_tried(Role.MAP):
        yield f"Support vector machines were trained on the projected kernels of {_PAPER}."
        if summary.shots:
            yield (
                f"The kernels were sampled with {count(summary.shots, 'shot')} a circuit, and each "
                "training Gram matrix was shifted until it was positive semi-definite."
            )
        elif summary.plan is None:
            yield "The kernels were simulated exactly."
    if (plan := summary.plan) is not None:
        yield (
            f"Only the candidates on the device took part in the verdict. They were held to "
            f"{minutes(plan.minutes)} on {plan.backend} for training and {NEW_ROWS} predictions, "
            "and were sampled under depolarising and readout noise from its calibration, without "
            "crosstalk. Their support vector machines had an RBF kernel on the measured features."
        )
    axes = summary.grid[summary.candidate]
    searched = [
        f"{axis_name(name)} = {listing(list(map(number, values)), 'or')}"
        if len(values) <= 6
        else f"{axis_name(name)} = {span(values)} ({len(values)} values)"
        for name, values in axes.items()
        if values and name not in ("map", "minutes")
    ]
    if searched:
        yield f"The recommended candidate was tuned over {'; '.join(searched)}."


def _nested(study: Findings) -> Iterator[str]:
    summary = study.summary
    names = BASELINES | {"twin": "the circuits' unentangled twins"}
    kinds = [names.get(kind, repr(kind)) for kind in summary.baseline_scores]
    where = "on the same number of features" if summary.fixed_width else "at every width"
    yield f"The classical side had these models, {where}: {listing(kinds)}."
    yield f"Both sides were scored by {Units(summary.metric).name} on {validation(summary)}."
    yield "Each side chose its candidate and settings on inner splits of the training rows alone."
    if summary.race_metric:
        yield (
            f"All kernels were first raced by {Units(summary.race_metric).name} on up to "
            f"{HEAT_ROWS} rows, without the outer fold's labels. The best kernel of each candidate "
            f"and the {LEADERS} best of each side went on to be tuned on all the training rows."
        )
    together = "The rows of a group" if summary.data.grouped else "Copies of a row"
    yield f"{together} were kept on the same side of every split."
    if not summary.data.classes:
        yield f"SVMs regressed the standardised target, at epsilon = {EPSILON}."
    elif summary.metric != "accuracy":
        yield "Classes were weighted equally in training."
    yield (
        "Within each outer training fold, gaps were filled with the median and features were "
        f"{_preparation(summary)}."
    )
    if summary.n_splits > 1:
        yield (
            "The 95% interval is a t interval on the paired differences, with the correction of "
            "Nadeau and Bengio."
        )
    else:
        yield (
            "The 95% interval is a jackknife of the paired difference over blocks of the test rows."
        )
    if summary.geometric_difference:
        yield (
            "Geometric differences are the regularised ones of Huang et al., minimised over the "
            "classical kernels and their gamma. Those of the trials were measured on "
            f"{min(SURVEYED_ROWS, summary.data.rows_searched)} rows, for {MOST_SURVEYED} kernels "
            "at most."
        )
    if summary.has_tried(Role.MAP):
        yield (
            "This departs from the paper of Egginger et al., which only classifies, balances the "
            "classes by dropping rows, selects and sorts features on all rows, ranks settings by "
            "their test score, and leaves the geometric difference unregularised."
        )


def _paper(study: Findings) -> Iterator[str]:
    summary = study.summary
    yield (
        "Following that paper, incomplete and repeated rows were dropped and the classes balanced; "
        f"features were {_preparation(summary)}, on all rows. RBF, Laplacian, sigmoid, linear and "
        f"cubic SVMs were searched over {len(study.classical_trials):,} settings. Scores are the "
        f"best test {Units(summary.metric).name} of each search, and so are optimistic; their "
        "intervals allow for the sampling of test rows, not for that choice. Geometric differences "
        "are unregularised, from classical kernels at gamma = 1/D whose eigenvalues were floored "
        "at 1e-12 N. The paper states neither that floor nor its split, which here was a "
        f"stratified 2:1 with {N_FOLDS}-fold cross-validation on the training part."
    )
    if any(entry.method == "hamiltonian" for entry in summary.tried):
        yield "The time is that of its Eq. 2 as printed; its figures appear to use half that angle."


def _preparation(summary: Summary) -> str:
    text = _PREPARATION[summary.preprocessing]
    if any(entry.role == Role.OWN and entry.width is None for entry in summary.tried):
        text += " (except for the models that were supplied with their own inputs)"
    return text if summary.data.classes else text.replace("ANOVA F", "correlation with the target")


def code(study: Findings) -> str:
    """Python that builds the recommended model again. Users' names appear only as literals."""
    data = study.summary.data
    opening = 'study = qk.load_study(".")  # the folder of the report'
    if study.model is None or study.summary.role != Role.MAP:
        return f"import qkern as qk\n\n{opening}\nmodel = study.model"
    svc = study.model[-1]
    feature_map = svc.kernel.feature_map
    is_plain = type(feature_map) in MAPS.values() and not any(
        isinstance(value, np.ndarray) for value in feature_map.get_params().values()
    )
    lines = ["import qkern as qk", "from sklearn.pipeline import make_pipeline", ""]
    if data.source is None:
        lines.append("# X and y are those that qk.study was given, and study is its result.")
    else:
        given = {"label": data.label, "drop": data.unused, "roles": data.roles}
        options = "".join(f", {name}={value!r}" for name, value in given.items() if value)
        lines.append(f"table = qk.read_table({data.source!r}{options})")
        lines.append("X, y = table.iloc[:, :-1], table.iloc[:, -1]")
        if not is_plain or study.rows is not None:
            lines.append(opening)
    if study.rows is not None:
        lines.append("# The study fitted its model on this sample of the rows.")
        lines.append("X, y = X.take(study.rows, axis=0), y.take(study.rows)")
    lines += [
        f"feature_map = {_call(feature_map) if is_plain else _STORED}",
        f"kernel = {_call(svc.kernel, 'feature_map')}",
        f"prepare = {_call(clone(study.model['prepare']).set_params(dialect=None))}",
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
