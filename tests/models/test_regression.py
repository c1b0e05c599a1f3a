import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.compose import TransformedTargetRegressor
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR
from sklearn.utils.estimator_checks import check_estimator
from typer.testing import CliRunner

import qkern as qk
from qkern.alignment.losses import LikelihoodLoss, SVRLoss, centred_alignment, target_alignment
from qkern.cli import app
from qkern.data.examples import Examples
from qkern.studies.contest.sampling import draw_folds

X = np.random.default_rng(0).normal(size=(80, 3))
Y = 50 + 20 * np.sin(2 * X[:, 0]) + 10 * X[:, 1] + np.random.default_rng(1).normal(size=80)
KERNEL = qk.FidelityKernel(qk.IQP(0.4))


def test_scikit_learns_checks():
    check_estimator(qk.QuantumSVR(), on_skip=None)


@given(st.integers(0, 2**31), st.sampled_from([0.01, 1, 100]), st.sampled_from([0, 0.1, 10]))
def test_it_predicts_as_scikit_learns_svr(seed, C, epsilon):
    rng = np.random.default_rng(seed)
    rows, y = rng.normal(size=(30, 3)), rng.normal(size=30)
    ours, theirs = (
        qk.QuantumSVR(KERNEL, C, epsilon, tol=1e-9),
        SVR(kernel=KERNEL, C=C, epsilon=epsilon, tol=1e-9),
    )
    np.testing.assert_allclose(
        ours.fit(rows, y).predict(X), theirs.fit(rows, y).predict(X), atol=2e-3
    )


@pytest.mark.parametrize(
    "loss",
    [SVRLoss(2.0, 0.1, True), LikelihoodLoss(2.0, True), target_alignment, centred_alignment],
)
def test_regression_losses_have_their_gradients(loss, rng):
    gram, y, direction = KERNEL(X[:12]), rng.normal(size=12), rng.normal(size=(12, 12))
    direction += direction.T
    above, below = (loss(gram + step * direction, y)[0] for step in (1e-6, -1e-6))
    assert np.vdot(loss(gram, y)[1], direction) == pytest.approx((above - below) / 2e-6, rel=1e-4)


@pytest.mark.parametrize("loss", ["svr", "likelihood", "centred"])
def test_alignment_finds_the_features_that_matter(loss):
    kernel = qk.FidelityKernel(qk.Angle(), qk.Bandwidths(), [1.5, 1, 0.5])
    C = None if loss == "centred" else 10
    trained = qk.align(kernel, X, Y, 32, steps=60, loss=loss, random_state=0, C=C).kernel
    before, after = (
        cross_val_score(qk.QuantumSVR(k, 10, standardize=True), X, Y).mean()
        for k in (kernel, trained)
    )
    assert np.abs(trained.weights).argmax() == 0
    assert loss == "svr" or abs(trained.weights[2]) < 0.3  # an SVM's optimum favours capacity
    assert after > before


def test_a_study_of_a_quantity_scores_as_scikit_learn_does_and_predicts(tmp_path):
    table = pd.DataFrame(X, columns=list("abc")).assign(price=Y)
    table.to_csv(tmp_path / "t.csv", index=False)
    (tmp_path / "grid.toml").write_text('time = 0.25\nbasis = "inner"\nC = 10')
    options = (
        "--grid",
        tmp_path / "grid.toml",
        "--repeats",
        1,
        "--features",
        2,
        "--out",
        tmp_path / "run",
    )
    text = CliRunner().invoke(app, list(map(str, ["study", tmp_path / "t.csv", *options]))).stdout
    assert "points of R²" in text
    assert "ridge regression, 2 features" in set(
        qk.load_study(tmp_path / "run").leaderboard["name"]
    )

    result, (folds,) = (
        qk.load_study(tmp_path / "run"),
        draw_folds(Examples.of(X, Y), np.arange(80), 1, np.random.default_rng(0)),
    )
    splits = [(np.setdiff1d(range(80), fold), fold) for fold in folds]
    svr = SVR(kernel=qk.FidelityKernel(qk.HamiltonianEvolution(0.25)), C=10, tol=1e-8)
    ridge = result.classical_trials.query("model == 'ridge' and C == 1 and features == 'same'")
    for trials, last in (
        (result.trials, TransformedTargetRegressor(svr, transformer=StandardScaler())),
        (ridge, Ridge()),
    ):
        model = make_pipeline(StandardScaler(), SelectKBest(f_regression, k=2), last)
        np.testing.assert_allclose(
            trials["test_score"], cross_val_score(model, X, Y, cv=splits), atol=1e-4
        )

    printed = CliRunner().invoke(
        app, ["predict", str(tmp_path / "run/model.qkern"), str(tmp_path / "t.csv")]
    )
    np.testing.assert_allclose(
        pd.read_csv(io.StringIO(printed.stdout))["prediction"], result.model.predict(table)
    )


@pytest.mark.parametrize(
    ("y", "numeric", "expected"),
    [
        (Y, None, True),
        (Y.round(), None, True),
        (Y // 20, None, False),
        (Y // 20, True, True),
        (Y // 20 / 2, None, False),
    ],
)
def test_a_quantity_is_told_from_classes(y, numeric, expected):
    assert Examples.of(X, y, None, numeric).is_numeric == expected


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        (np.arange(80), {}, "like an ID"),
        (["n.d.", *Y[1:].astype(str)], {}, "should hold numbers, but has 'n.d.'"),
        (Y, {"metric": "f1"}, "80 different values"),
        (np.arange(80) == 3, {"metric": "r2"}, "one value in nearly all rows"),
        (Y, {"protocol": "paper"}, "is a quantity"),
        (np.ones(80), {"metric": "r2"}, "does not vary"),
    ],
)
def test_a_bad_target_is_named(y, options, message):
    with pytest.raises(qk.InputError, match=message):
        qk.study(X, y, **options)


@pytest.mark.usefixtures("_lean_studies")
def test_a_wild_target_and_a_rating_are_pointed_out():
    result = qk.study(X, [99999999, *Y[1:]], grid={"time": 0.25, "C": 1}, repeats=1)
    gap = 100 * (result.summary.quantum_score - result.summary.classical_score)
    for part in "99999999 lies far outside", "predicting the mean", f"{gap:+z.1f} points":
        assert part in " ".join(str(result).split())
    assert "use --metric r2" in Examples.of(X, Y // 10).notes[0]
