"""A study with the user's own models, splits and metric."""

import io

import numpy as np
import pandas as pd
import pytest
from commands import run
from sklearn.compose import make_column_transformer
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import balanced_accuracy_score, make_scorer, matthews_corrcoef
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import KFold, TimeSeriesSplit, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import qkern as qk
from qkern.data.examples import Examples
from qkern.studies.conduct import Study
from qkern.studies.controls import control_studies
from qkern.studies.options import Options
from qkern.workflows.arrays import examples_of
from qkern.workflows.tables import Source

X, Y = qk.make_ad_hoc(200, random_state=0)
ZZ = qk.FidelityKernel(qk.ZZ())
CV = KFold(3, shuffle=True, random_state=0)


def scores(result):
    return result.leaderboard.set_index("name")["score"]


@pytest.mark.parametrize(
    "metric", ["accuracy", "roc_auc", "average_precision", make_scorer(matthews_corrcoef)]
)
@pytest.mark.usefixtures("_lean_studies")
def test_own_models_score_as_scikit_learn_scores_them(metric, tmp_path):
    table = pd.DataFrame(X, columns=["a", "b"])
    by_name = make_pipeline(
        make_column_transformer((StandardScaler(), ["b"])), LogisticRegression()
    )
    svc = make_pipeline(qk.QuantumSVC(ZZ, C=0.1))
    classical = {"by name": by_name, "neighbours": KNeighborsClassifier()}
    result = qk.study(
        table, Y, quantum={"mine": svc}, classical=classical, cv=CV, metric=metric, out=tmp_path
    )
    for name, model in {"mine": svc, **classical}.items():
        expected = cross_val_score(model, table, Y, cv=CV, scoring=metric).mean()
        assert scores(result)[name] == pytest.approx(expected)
    assert result.leaderboard.query("side == 'quantum'")["name"].tolist() == ["mine"]
    assert {"unentangled twin of mine", "RBF SVM, all 2 features"} < set(scores(result).index)
    assert qk.load_study(tmp_path).model.score(table, Y) > 0.9


@pytest.mark.usefixtures("_no_side_figures")
def test_a_scorer_scores_the_built_in_models_in_its_own_unit(rng):
    rows = rng.normal(size=(90, 2))
    y, metric = 1000 * rows[:, 0] + 100 * rng.normal(size=90), "neg_mean_absolute_error"
    result = qk.study(rows, y, feature_map="angle", cv=CV, metric=metric)
    ridge = result.classical_trials.query("model == 'ridge' and C == 1")["test_score"]
    model = make_pipeline(StandardScaler(), Ridge())
    np.testing.assert_allclose(ridge, cross_val_score(model, rows, y, cv=CV, scoring=metric))
    assert "points" not in str(result)
    assert "minus mean absolute error" in str(result)


def test_a_kernel_is_tuned_over_its_grid_and_sees_angles_as_they_are():
    grid = {"feature_map__reps": [1, 2], "C": [1, 100]}
    result = qk.study(X, Y, quantum={"mine": (ZZ, grid), "function": rbf_kernel}, cv=CV)
    assert result.verdict == "quantum_better"
    chosen = result.summary.recommended
    assert (chosen["feature_map__reps"], chosen["scaling"]) == (2, "as given")


@pytest.mark.usefixtures("_lean_studies")
def test_a_test_set_is_scored_once_with_a_binomial_interval():
    noisy = np.where(np.arange(200) % 7, Y, -Y)
    result = qk.study(X[:100], noisy[:100], feature_map="zz", test=(X[100:], noisy[100:]))
    row = result.leaderboard.query("side == 'quantum'").iloc[0]
    (best,) = result.trials.query("stage == 'final'").nlargest(1, "cv_score").itertuples()
    assert row["score"] == best.test_score == result.summary.quantum_score
    error = np.sqrt(row["score"] * (1 - row["score"]) / 100)
    assert 1.96 * error <= row["high"] - row["score"] + 1e-12 < 3 * error
    assert result.summary.data.rows_fitted == 100
    assert balanced_accuracy_score(noisy[100:], result.model.predict(X[100:])) > 0.7


def test_no_fit_in_time_order_trains_on_the_future(tmp_path, rng):
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(60, size=200), "D")
    table = pd.DataFrame(X).add_prefix("x").assign(y=Y, day=days.strftime("%d.%m.%Y"))
    table.to_csv(tmp_path / "t.csv", index=False)
    by_date = Source(data=str(tmp_path / "t.csv"), order_by="day").read()
    assert list(by_date.table) == ["x0", "x1"]
    for examples, cv, times in [
        (by_date, None, days),
        (Examples.of(X, Y), TimeSeriesSplit(3), np.arange(200)),
    ]:
        protocol = Study(Options(feature_map="zz", cv=cv), examples).contest.protocol
        fits = [*protocol.finals.fits, *protocol.heats.fits]
        assert len(fits) > 15
        assert all(times[fit.train].max() < times[fit.new_rows].min() for fit in fits)


def test_a_measured_gram_matrix_gets_the_verdict_and_its_noise_is_named():
    labels = np.where(np.arange(200) == 3, np.nan, Y)
    sampled = qk.FidelityKernel(qk.ZZ(), engine=qk.Shots(500, random_state=0))(X)
    exact, noisy = (
        qk.study(X, labels, quantum={"device": qk.Precomputed(K)}, cv=CV) for K in (ZZ(X), sampled)
    )
    assert exact.verdict == noisy.verdict == "quantum_better"
    assert "indefinite" in str(noisy)
    assert "indefinite" not in str(exact)
    assert not noisy.summary.geometric_difference.is_noise
    gram, y = np.delete(np.delete(ZZ(X), 3, 0), 3, 1), np.delete(Y, 3)
    (trial, *_) = exact.trials.query("stage == 'final'").itertuples()
    svc = SVC(kernel="precomputed", C=trial.C, class_weight="balanced", tol=1e-8)
    assert trial.test_score == cross_val_score(svc, gram, y, cv=CV, scoring="balanced_accuracy")[0]


@pytest.mark.usefixtures("_lean_studies")
def test_a_geometric_difference_that_only_noise_makes_is_called_that(rng):
    noise = rng.normal(size=(200, 200)) / 50
    gram = rbf_kernel(StandardScaler().fit_transform(X)) + noise + noise.T
    result = qk.study(X, Y, quantum={"device": qk.Precomputed(gram)}, cv=CV)
    assert "comes from noise" in " ".join(str(result).split())


def test_the_command_takes_measured_files_and_a_test_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = pd.DataFrame(X).add_prefix("x").assign(y=Y)
    table[:120].to_csv("train.csv", index=False)
    table[120:].iloc[:, ::-1].to_csv("test.csv", index=False, sep=";", decimal=",")
    np.save("gram.npy", ZZ(X))
    features = qk.ProjectedFeatures(qk.ProjectedKernel(qk.ZZ(), 2)).fit_transform(X)
    pd.DataFrame(features).add_prefix("p").to_csv("features.csv", index=False)
    files = ["--test", "test.csv", "--gram", "gram.npy", "--measured", "features.csv"]
    result = run("study", "train.csv", *files, "--map", "zz", "--map", "iqp", "--out", "run")
    assert result.stdout.startswith("A quantum kernel beats")
    assert "(80 test rows)" in result.stdout
    found = scores(qk.load_study("run"))
    assert (
        found[["measured Gram matrix", "measured features", "ZZ map, all 2 features"]].min() > 0.9
    )
    printed = run("predict", "run/model.qkern", "test.csv", "--probabilities").stdout
    table = pd.read_csv(io.StringIO(printed))
    np.testing.assert_allclose(table["probability_-1"] + table["probability_1"], 1)
    assert (table["prediction"] == Y[120:]).mean() > 0.9


@pytest.mark.usefixtures("_lean_studies")
def test_a_model_that_cannot_be_saved_leaves_the_rest_of_the_folder(tmp_path):
    quantum = {"trees": (ExtraTreesClassifier(5, random_state=0), {"max_depth": [2, None]})}
    result = qk.study(X, Y, quantum=quantum, cv=CV, out=tmp_path)
    assert result.model.score(X, Y) > 0.5
    assert qk.load_study(tmp_path).model is None
    assert "The model is not in the folder" in (tmp_path / "report.html").read_text(
        encoding="utf-8"
    )
    with pytest.raises(qk.InputError, match="differs in quantum models"):
        qk.study(X, Y, quantum={"trees": ExtraTreesClassifier(6)}, cv=CV, out=tmp_path)


@pytest.mark.usefixtures("_lean_studies")
def test_an_engine_reaches_every_circuit():
    engine = qk.Shots(50, random_state=0, depolarizing=0.99)
    result = qk.study(X, Y, quantum={"mine": ZZ}, cv=CV, engine=engine)
    assert result.summary.quantum_score < 0.7


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"quantum": [ZZ]}, "takes models by name"),
        ({"quantum": {"mine": 3}}, "must be a kernel, an estimator"),
        ({"quantum": {"mine": (ZZ, {"depth": [1]})}}, "'mine' cannot be used.*depth"),
        ({"quantum": {"mine": ZZ}, "grid": {"C": 1}}, "A grid goes with a feature_map"),
        ({"quantum": {"a": ZZ}, "classical": {"a": SVC()}}, "Two models are named 'a'"),
        ({"classical": {"mine": Ridge()}}, "holds classes, which Ridge"),
        ({"quantum": {"mine": qk.Precomputed(np.eye(9))}}, r"shape \(9, 9\).* 200 rows"),
        ({"quantum": {"mine": qk.Precomputed(np.triu(ZZ(X)))}}, "only one triangle"),
        ({"quantum": {"mine": qk.Precomputed(ZZ(X))}, "shots": 9}, "no effect"),
        ({"cv": CV, "test": (X, Y)}, "either cv or test"),
        ({"cv": CV, "repeats": 3}, "Only shuffled folds"),
        ({"cv": [(range(150), range(140, 200))]}, "no test row among its training rows"),
        ({"cv": CV, "protocol": "paper"}, "makes its own split"),
        ({"test": (X, Y)}, "0 test rows, once copies"),
        ({"test": (X[:, :1], Y)}, "need the columns of X"),
        ({"metric": "neg_log_loss", "feature_map": "angle", "cv": CV}, "no probabilities"),
        ({"engine": qk.QiskitSampler(None)}, "needs a simulator"),
        ({"n_features": []}, "is empty"),
    ],
)
def test_a_contest_that_cannot_be_held_is_refused(options, message):
    with pytest.raises(qk.InputError, match=message):
        qk.study(X, Y, **options)


def test_a_named_column_of_groups_counts_in_the_test_rows_too():
    table = pd.DataFrame(X, columns=["a", "b"]).assign(y=Y, site=np.arange(200) // 10)
    examples = examples_of(table[:105], "y", "site", test=(table[105:], "y"))
    assert len(set(examples.groups)) == 20


def test_a_number_of_folds_follows_the_groups_and_allows_a_missing_label():
    labels = pd.Series(Y).mask(np.arange(200) == 0)
    examples = Examples.of(X, labels, np.arange(200) % 20)
    finals = Study(Options(cv=5, feature_map="zz"), examples).contest.protocol.finals
    for fit in map(finals.outer_fit, finals.folds):
        assert len(fit.train) + len(fit.new_rows) == 199
        assert not set(examples.groups[fit.train]) & set(examples.groups[fit.new_rows])


def test_the_controls_of_a_sample_test_as_many_rows_as_the_study():
    for options, test in ({"cv": 3}, None), ({}, (X[:40] + 0.01, Y[:40])):
        examples = examples_of(X, Y, test=test)
        study = Study(Options(feature_map="zz", max_rows=100, **options), examples)
        for control in control_studies(study).values():
            finals = control.contest.protocol.finals
            tested = sum(len(finals.outer_fit(fold).new_rows) for fold in finals.folds)
            assert tested == (40 if test else 100)


@pytest.mark.usefixtures("_lean_studies")
def test_a_plain_function_scores_a_sample_of_the_rows():
    def hits(model, rows, labels):
        return np.mean(model.predict(rows) == labels)

    result = qk.study(X, Y, quantum={"zz": ZZ}, metric=hits, cv=CV, max_rows=120)
    assert result.summary.quantum_score > 0.8


def test_an_own_kernel_competes_at_each_listed_number_of_features():
    examples = Examples.of(np.column_stack([X, X**2]), Y)
    contest = Study(Options(quantum={"zz": ZZ}, n_features=[2, 3]), examples).contest
    assert [(c.width, c.n_qubits) for c in contest.side("quantum")] == [(2, 2), (3, 3)]


@pytest.mark.parametrize(
    "options",
    [
        {"protocol": "paper", "n_features": [1, 2]},
        {"protocol": "paper", "repeats": 3},
        {"preprocessing": "none", "n_features": 1},
    ],
)
def test_options_that_could_have_no_effect_are_refused(options):
    with pytest.raises(qk.InputError, match=r"one split|Without preprocessing"):
        qk.study(X, Y, **options)
