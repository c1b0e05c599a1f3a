"""What the user's own estimators, kernel functions and scorers are given."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

import qkern as qk

pytestmark = pytest.mark.usefixtures("_lean_studies")
CV = KFold(3, shuffle=True, random_state=0)
ONE = {"feature_map": "angle", "grid": {"bandwidth": 1, "basis": "inner", "C": 1}, "cv": CV}
RNG = np.random.default_rng(0)
TABLE = pd.DataFrame({"a": RNG.normal(size=90), "n": RNG.integers(0, 9, 90, dtype="u1")})
TABLE.index += 1000
Y = (TABLE["a"] + 0.3 * RNG.normal(size=90) > 0).to_numpy()


def scores(result):
    return result.leaderboard.set_index("name")["score"]


def tanimoto(X, Y):
    shared = (X[:, None] & Y).sum(axis=2)  # This fails on floats.
    return shared / (X[:, None] | Y).sum(axis=2)


def test_a_tanimoto_kernel_gets_the_bits(rng):
    y = rng.integers(2, size=90)
    bits = rng.random((90, 40)) < np.where((np.arange(40) < 20) == y[:, None], 0.45, 0.25)
    mine = {"function": (tanimoto, {"C": [1]})}
    svc = SVC(kernel=tanimoto, class_weight="balanced", tol=1e-8)
    result = qk.study(bits, y, quantum=mine, classical={"svc": svc}, cv=CV)
    expected = cross_val_score(svc, bits, y, cv=CV, scoring="balanced_accuracy").mean()
    assert list(scores(result)[["function", "svc"]]) == pytest.approx([expected] * 2)
    decisions = svc.fit(bits, y).decision_function(bits[:9])
    np.testing.assert_allclose(result.model.decision_function(bits[:9]), decisions, atol=1e-4)
    assert result.calibrated_model.predict_proba(bits[:9]).shape == (9, 2)


class Checking(DummyClassifier):
    def __init__(self, check=None):
        super().__init__()
        self.check = check

    def fit(self, X, y):
        if not self.check(X):
            raise ValueError(f"unexpected rows: {X!r}")
        return super().fit(X, y)


def is_part_of_table(X):
    return X.equals(TABLE.loc[X.index])


@pytest.mark.parametrize(
    ("X", "y", "check"),
    [
        (TABLE, np.where(np.arange(90) % 9, Y, np.nan), is_part_of_table),
        (TABLE.assign(label=Y), "label", is_part_of_table),
        (pl.from_pandas(TABLE.assign(label=Y)), "label", lambda X: X.dtypes[1:] == [pl.UInt8]),
        (TABLE.to_numpy("f4"), Y, lambda X: X.dtype == "f4"),
    ],
    ids=["gaps in the label", "named label", "polars", "array"],
)
def test_an_estimator_gets_the_table_in_its_own_form(X, y, check):
    result = qk.study(X, y, classical={"mine": Checking(check)}, **ONE)
    assert scores(result)["mine"] == 0.5
    assert "prepared features" not in str(result)


def test_a_fixed_number_of_features_gives_prepared_ones_and_says_so():
    mine = Checking(lambda X: X.shape[1] == 1 and abs(X.mean()) < 0.3)
    result = qk.study(TABLE + 50, Y, classical={"mine": mine}, n_features=1, **ONE)
    assert "'mine' got prepared features" in " ".join(result.summary.data.notes)


@pytest.mark.parametrize(
    ("model", "remedy"),
    [
        (LogisticRegression(), r"gaps, give make_pipeline\(qk.Preprocessor\(\), model\)"),
        (lambda X, Y: (X[:, None] * Y).sum(axis=2), "gaps, fix n_features"),
    ],
)
def test_a_model_that_cannot_take_the_table_is_told_the_remedy(model, remedy):
    table = TABLE.assign(kind=np.where(Y, "p", "q"))
    with pytest.raises(qk.InputError, match=remedy):
        qk.study(table, Y, classical={"mine": model}, **ONE)


def test_an_estimators_circuit_that_is_too_wide_is_refused_at_once(rng):
    mine = {"mine": qk.QuantumSVC(qk.ProjectedKernel(qk.HamiltonianEvolution()))}
    with pytest.raises(qk.InputError, match=r"all 20 columns.*Fix n_features"):
        qk.study(rng.normal(size=(90, 20)), Y, quantum=mine)


def test_an_own_quantum_estimator_that_wins_is_advised_with_its_command():
    X, y = qk.make_ad_hoc(random_state=0)
    result = qk.study(X, y, quantum={"mine": qk.QuantumSVC(qk.FidelityKernel(qk.ZZ()))}, repeats=1)
    assert "result.model.predict(X_new)" in str(result)


def test_test_rows_and_controls_keep_the_tables_form():
    def scorer(model, X, y):
        assert X.index[0] >= 1000
        assert list(X) == ["a", "n"]
        return np.mean(model.predict(X) == y)

    options = ONE | {"classical": {"mine": Checking(is_part_of_table)}, "metric": scorer}
    test = TABLE[60:][["n", "a"]], Y[60:]
    assert qk.study(TABLE[:60], Y[:60], test=test, **options | {"cv": None}).verdict
    assert set(qk.study(TABLE, Y, controls=True, **options).controls) == {"shuffled", "planted"}


def test_a_scorer_never_gets_the_answer_of_an_equal_row_that_was_measured_otherwise():
    X, measured = TABLE[["n"]] % 3, {"measured": qk.Precomputed(features=TABLE[["a"]])}

    def score(scorer):
        return qk.study(X, Y, quantum=measured, metric=scorer, cv=CV).summary.quantum_score

    plain = score(lambda model, X, y: np.mean(model.predict(X) == y))
    assert score(lambda model, X, y: np.mean(model.predict(X.copy()) == y)) == plain > 0.8
    with pytest.raises(qk.InputError, match="Equal rows have different answers"):
        score(lambda model, X, y: np.mean(model.predict(X[1:]) == y[1:]))


def test_a_column_that_qkern_leaves_out_is_named_if_a_model_gets_it():
    mine = {"mine": make_pipeline(qk.Preprocessor(), LogisticRegression())}
    result = qk.study(TABLE.assign(id=np.arange(90)), Y, classical=mine, **ONE)
    assert any("'mine' ignores 'id'" in note for note in result.summary.data.cautions)


@pytest.mark.parametrize("n_features", ["auto", 2])
def test_a_scorer_gets_the_users_rows_for_every_candidate(n_features):
    known = set()

    def on_large(model, X, y):
        chosen, predicted = X["n"].to_numpy() > 3, model.predict(X)
        if (type(model), X.index[0]) not in known:  # Once for each kind of model and each fold.
            known.add((type(model), X.index[0]))
            assert is_part_of_table(X)
            np.testing.assert_array_equal(model.predict(X[chosen]), predicted[chosen])
        return np.mean(predicted[chosen] == y[chosen])

    mine = make_pipeline(LogisticRegression())
    options = {"classical": {"mine": mine}, "n_features": n_features, "metric": on_large}
    result = qk.study(TABLE, Y, **options, **ONE)
    expected = cross_val_score(mine, TABLE, Y, cv=CV, scoring=on_large).mean()
    assert scores(result)["mine"] == pytest.approx(expected)
    assert scores(result)["linear SVM, all 2 features"] == pytest.approx(expected, abs=0.1)


def test_a_scorer_that_asks_about_other_rows_is_refused():
    with pytest.raises(qk.InputError, match="only for the rows"):
        qk.study(TABLE, Y, metric=lambda model, X, y: model.predict(X + 1).mean(), **ONE)


def test_scikit_learns_configuration_reaches_the_workers_and_the_folder(tmp_path):
    def is_configured(_):
        return sklearn.get_config()["working_memory"] == 77

    def scorer(model, X, y):
        return is_configured(X) * np.mean(model.predict(X) == y)

    options = {"classical": {"mine": Checking(is_configured)}, "metric": scorer, "out": tmp_path}
    with sklearn.config_context(working_memory=77):
        assert qk.study(TABLE, Y, n_jobs=2, **options, **ONE).summary.quantum_score > 0.6
        with sklearn.config_context(display="text"):
            assert qk.study(TABLE, Y, **options, **ONE).folder == tmp_path
        with (
            sklearn.config_context(assume_finite=True),
            pytest.raises(qk.InputError, match="another study"),
        ):
            qk.study(TABLE, Y, **options, **ONE)


def test_pandas_output_in_the_configuration_changes_no_score():
    expected = qk.study(TABLE, Y, **ONE)
    with sklearn.config_context(transform_output="pandas"):
        found = qk.study(TABLE, Y, **ONE)
    pd.testing.assert_frame_equal(found.leaderboard, expected.leaderboard)
