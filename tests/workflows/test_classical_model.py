"""The classical model that a study hands over."""

import io
from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import make_classification, make_friedman1
from sklearn.metrics import log_loss
from sklearn.metrics.pairwise import laplacian_kernel
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from typer.testing import CliRunner

import qkern as qk
from qkern.cli import app
from qkern.engines.unentangled import Unentangled
from qkern.kernels import ClassicalKernel
from qkern.models.trees import TreeClassifier
from qkern.studies.families.base import Preparation
from qkern.studies.families.baselines import BASELINES, standard_baselines
from qkern.studies.metrics import Metric
from qkern.studies.splits import Fit, Split

pytestmark = pytest.mark.usefixtures("_no_side_figures")
ONE = {"feature_map": "iqp", "grid": {"bandwidth": 0.2, "basis": "inner", "C": 1}, "repeats": 1}
SVMS = "rbf", "linear", "polynomial", "laplacian", "sigmoid", "quadratic"


def split_of(n_classes):
    if n_classes:
        X, y = make_classification(400, 6, n_informative=4, n_classes=n_classes, random_state=0)
        metric = Metric("balanced_accuracy", np.arange(n_classes))
    else:
        X, y = make_friedman1(400, 6, random_state=0)
        X, metric = (X - 0.5) * 3, Metric("r2", None)
    return Split(X, y, np.arange(400), [Fit(np.arange(150), [np.arange(150, 400)])], metric)


def predict(*arguments):
    return CliRunner().invoke(app, ["predict", *map(str, arguments)])


@pytest.mark.parametrize(
    ("method", "n_classes"),
    [
        *product([*SVMS, "forest", "boosting"], [0, 2, 3]),
        *[("ridge", 0), ("logistic", 2), ("logistic", 3)],
    ],
)
def test_each_baseline_saves_the_model_that_was_scored(method, n_classes, tmp_path):
    split = split_of(n_classes)
    family = standard_baselines(Preparation(6), not n_classes, seed=0)[method]
    wanted = np.zeros((len(family.settings()), 1), bool)
    wanted[2] = True
    ((scored,),) = family.score(split, wanted)[0]
    fitted = family.fit(2, split).model
    qk.save(fitted, tmp_path / "model.qkern")
    model, new = qk.load(tmp_path / "model.qkern"), split.X[150:]
    np.testing.assert_array_equal(model.predict(new), fitted.predict(new))
    margins = model[-1].margins(new) if n_classes else model.predict(new)[None]
    # A forest that is only scored skips the nodes that no new row reaches, and so draws otherwise.
    tolerance = {"forest": 0.03, "logistic": 0.005}.get(method, 1e-5)
    assert split.metric(split.y[150:], margins[:, None])[0] == pytest.approx(scored, abs=tolerance)
    again = clone(model).fit(split.X[:150], split.y[:150])
    np.testing.assert_array_equal(again.predict(new), model.predict(new))


@pytest.mark.parametrize("method", ["forest", "boosting"])
def test_stored_trees_give_the_values_that_growing_them_gave(method):
    split, model = split_of(3), TreeClassifier(method, 10)
    X, y = split.X.round(1), split.y  # Many values are equal.
    grown = model.margins_at([10], X, y, np.ones(400), X)[:, 0]
    np.testing.assert_allclose(model.fit(X, y).margins(X), grown, atol=1e-5)


def test_the_laplacian_svm_is_scikit_learns():
    X, y = split_of(2).X, split_of(2).y
    ours = qk.QuantumSVC(ClassicalKernel("laplacian", 0.2)).fit(X[:150], y[:150])
    theirs = SVC(kernel=lambda a, b: laplacian_kernel(a, b, 0.2), tol=1e-8).fit(X[:150], y[:150])
    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-4)


@pytest.mark.parametrize(("column", "value"), [(0, 6), (1, 0), (1, 10**6)])
def test_trees_that_would_loop_or_read_past_their_arrays_are_refused(column, value):
    split = split_of(2)
    model = TreeClassifier("boosting", 3).fit(split.X, split.y)
    model.trees_.nodes[0, column] = value
    with pytest.raises(ValueError, match="do not fit together"):
        model.predict(split.X)


def steps(rng, rows):
    X = pd.DataFrame(rng.normal(size=(rows, 4)), columns=list("abcd"))
    chances = np.where((X["a"] > 0.5) & (X["b"].abs() < 1), 0.95, 0.03)
    return X, np.where(rng.random(rows) < chances, "yes", "no"), chances


def test_trees_are_advised_saved_and_calibrated_where_they_win(rng, tmp_path):
    (X, y, _), (new, labels, chances) = steps(rng, 500), steps(rng, 4000)
    result = qk.study(X, y, out=tmp_path / "run", **ONE)
    best = result.leaderboard.iloc[0]
    assert best["name"].startswith((BASELINES["forest"], BASELINES["boosting"]))
    assert result.summary.classical_model.candidate == best["name"]
    assert "result.classical_model.predict(X_new)" in str(result)
    assert 'id="advised"' in (tmp_path / "run/report.html").read_text(encoding="utf-8")

    loaded = qk.load_study(tmp_path / "run")
    predicted = loaded.classical_model.predict(new)
    recalls = [np.mean(predicted[labels == name] == name) for name in ("no", "yes")]
    assert best["low"] < np.mean(recalls) < best["high"]
    probabilities = loaded.calibrated_classical_model.predict_proba(new)
    assert probabilities[:, 1].mean() == pytest.approx(chances.mean(), abs=0.03)
    assert log_loss(labels, probabilities) < log_loss(labels, chances) + 0.08

    new.to_csv(tmp_path / "new.csv", index=False)
    done = predict(tmp_path / "run", tmp_path / "new.csv")
    assert best["name"] in done.stderr
    assert list(pd.read_csv(io.StringIO(done.stdout))["prediction"]) == list(predicted)
    done = predict(tmp_path / "run", tmp_path / "new.csv", "--probabilities")
    written = pd.read_csv(io.StringIO(done.stdout))["probability_yes"]
    np.testing.assert_allclose(written, probabilities[:, 1], atol=1e-7)
    for option in ("--shots", "10"), ("--engine", "mps"):
        assert "is classical" in predict(tmp_path / "run", tmp_path / "new.csv", *option).stderr

    (tmp_path / "run/classical.qkern").unlink()
    with pytest.raises(qk.InputError, match=r"damaged.*classical\.qkern"):
        qk.load_study(tmp_path / "run")


@pytest.mark.usefixtures("_lean_studies")
def test_a_folder_predicts_with_the_quantum_model_where_that_won(tmp_path):
    X, y = qk.make_ad_hoc(random_state=0)
    X = pd.DataFrame(X, columns=["a", "b"])
    result = qk.study(X, y, feature_map="zz", repeats=1, out=tmp_path / "run")
    X.to_csv(tmp_path / "new.csv", index=False)
    assert result.verdict == "quantum_better"
    done = predict(tmp_path / "run", tmp_path / "new.csv")
    assert result.summary.candidate in done.stderr
    assert done.stdout == predict(tmp_path / "run/model.qkern", tmp_path / "new.csv").stdout
    assert 'id="advised"' not in (tmp_path / "run/report.html").read_text(encoding="utf-8")


@pytest.mark.usefixtures("_lean_studies")
def test_no_other_model_stands_in_for_the_users_own(rng, tmp_path):
    X, y, _ = steps(rng, 300)
    mine = {"mine": DecisionTreeClassifier(max_depth=3, min_samples_leaf=5, random_state=0)}
    result = qk.study(X, y, classical=mine, out=tmp_path / "run", **ONE)
    assert result.leaderboard["name"][0].startswith("mine")
    assert not result.summary.classical_model.candidate.startswith("mine")
    assert "classical_model.predict" not in str(result)
    message = " ".join(predict(tmp_path / "run", "iris").stderr.split())
    assert "advises 'mine" in message
    assert "classical.qkern" in message


def test_a_saved_twin_stays_unentangled(rng, tmp_path):
    X = rng.normal(size=(20, 3))
    model = qk.QuantumSVC(qk.FidelityKernel(qk.IQP(), engine=Unentangled())).fit(X, X[:, 0] > 0)
    qk.save(model, tmp_path / "twin.qkern")
    loaded = qk.load(tmp_path / "twin.qkern")
    np.testing.assert_array_equal(loaded.decision_function(X), model.decision_function(X))
    assert qk.to_qiskit(loaded).num_nonlocal_gates() == 0
    with pytest.raises(qk.InputError, match="is classical"):
        qk.load(tmp_path / "twin.qkern", engine="auto")
