import json

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris, make_classification
from sklearn.feature_selection import SelectKBest, f_classif
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import PredefinedSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import qkern as qk
from qkern.data.examples import Examples
from qkern.studies.contest.sampling import draw_folds
from qkern.studies.options import Options
from qkern.studies.paper import PaperStudy
from qkern.studies.results import folder

X, Y = make_classification(90, 6, n_informative=3, weights=[0.65], flip_y=0.1, random_state=0)
GRID = {"time": [0.25, 1], "subsystem_size": [1, "n"], "gamma": [1], "C": [1, 100]}
SMALL = {"grid": GRID, "n_features": 3, "repeats": 1, "preprocessing": "anova"}


def paper_study(out, **options):
    return qk.study(X, Y, None, GRID, "paper", out=out, **options)


@pytest.fixture(scope="module")
def nested(tmp_path_factory):
    return qk.study(X, Y, out=tmp_path_factory.mktemp("nested"), **SMALL)


def assert_same(a, b):
    assert a.summary == b.summary
    pd.testing.assert_frame_equal(a.trials, b.trials, check_exact=True)
    pd.testing.assert_frame_equal(a.classical_trials, b.classical_trials, check_exact=True)
    np.testing.assert_array_equal(a.model.decision_function(X), b.model.decision_function(X))


def test_nested_scores_are_those_of_a_scikit_learn_pipeline(nested):
    """Preprocessing is fitted inside every fold, and the inner folds leave the outer one out."""
    (folds,) = draw_folds(Examples.of(X, Y), np.arange(90), 1, np.random.default_rng(0))
    fold_of = np.argsort(np.concatenate(folds))
    fold_of = np.repeat(range(5), list(map(len, folds)))[fold_of]

    def scores(rows, **options):
        svc = SVC(C=100, class_weight="balanced", tol=1e-8, **options)
        model = make_pipeline(StandardScaler(), SelectKBest(k=3), svc)
        splits = PredefinedSplit(fold_of[rows])
        return cross_val_score(model, X[rows], Y[rows], cv=splits, scoring="balanced_accuracy")

    quantum = nested.trials.query("time == 1 and subsystem_size == 1 and gamma == 1 and C == 100")
    classical = nested.classical_trials.query("model == 'rbf' and features == 'same' and C == 100")
    for trials, options in [
        (quantum, {"kernel": qk.ProjectedKernel(qk.HamiltonianEvolution(1.0))}),
        (classical[np.isclose(classical["gamma"], 1 / 3)], {"gamma": 1 / 3}),
    ]:
        np.testing.assert_allclose(trials["test_score"], scores(fold_of >= 0, **options))
        inner = [scores(fold_of != fold, **options).mean() for fold in range(5)]
        np.testing.assert_allclose(trials["cv_score"], inner)


def test_each_side_is_scored_at_its_inner_winner(nested):
    def tuned(trials):
        return trials.loc[trials.groupby("fold")["cv_score"].idxmax(), "test_score"].mean()

    summary, trials = nested.summary, nested.classical_trials
    classical = trials.groupby(trials["features"].fillna("same"))
    assert summary.quantum_score == pytest.approx(tuned(nested.trials))
    assert summary.classical_score == pytest.approx(tuned(classical.get_group("same")))
    assert summary.classical_score_all_features == pytest.approx(tuned(classical.get_group("all")))
    assert np.mean(summary.interval) == pytest.approx(
        summary.quantum_score - summary.classical_score
    )
    assert {"rbf", "sigmoid", "logistic", "forest"} < set(summary.baseline_scores)


def test_the_model_has_the_recommended_settings_and_all_rows(nested):
    chosen, svc = nested.summary.recommended, nested.model["svc"]
    assert (svc.C, svc.kernel.feature_map.time) == (chosen["C"], chosen["time"])
    assert (svc.kernel.basis, svc.kernel.subsystem_size) == (
        chosen["basis"],
        chosen["subsystem_size"],
    )
    expected = make_pipeline(
        StandardScaler(), SelectKBest(k=3), qk.QuantumSVC(**svc.get_params(False))
    )
    np.testing.assert_allclose(
        nested.model.decision_function(X), expected.fit(X, Y).decision_function(X), atol=1e-4
    )


def test_the_folder_holds_the_whole_result(nested):
    assert_same(qk.load_study(nested.folder), nested)
    summary = json.loads((nested.folder / "summary.json").read_text())
    assert (summary["format_version"], summary["verdict"]) == (4, nested.verdict)
    assert summary["interval"] == list(nested.summary.interval)


def test_results_do_not_depend_on_the_number_of_jobs(nested):
    assert_same(qk.study(X, Y, n_jobs=1, **SMALL), nested)
    assert_same(paper_study(None, n_jobs=1), paper_study(None, n_jobs=3))


@pytest.mark.usefixtures("_no_side_figures")
def test_shuffled_labels_score_at_chance_and_quantum_does_not_win(rng):
    """With 100 columns of noise, choosing features before the split would score well above 0.5."""
    result = qk.study(rng.normal(size=(200, 100)), rng.permutation(200) % 2, repeats=1)
    assert result.verdict == "no_evidence"
    assert abs(result.summary.quantum_score - 0.5) < 0.08


@pytest.mark.usefixtures("_no_side_figures")
def test_quantum_wins_on_planted_labels(rng):
    features = rng.normal(size=(300, 5))
    planted = qk.ProjectedKernel(qk.HamiltonianEvolution(time=1.0), subsystem_size=6)
    labels = qk.relabel(rbf_kernel(features), planted(features), random_state=0)
    result = qk.study(features, labels, feature_map="hamiltonian")
    assert result.verdict == "quantum_better"
    assert result.summary.recommended["time"] == 1
    assert str(result).startswith("A quantum kernel beats")


@pytest.mark.usefixtures("_no_side_figures")
def test_classical_wins_against_a_kernel_that_cannot_learn():
    grid = {"bandwidth": 60, "C": 1}
    result = qk.study(X, X[:, 0] > 0, grid=grid, feature_map="iqp", repeats=1, n_features=None)
    assert result.verdict == "classical_better"


@pytest.mark.usefixtures("_lean_studies")
def test_groups_stop_a_patients_rows_from_predicting_each_other(rng):
    patients = np.arange(160) // 4
    features = rng.normal(size=(40, 3))[patients] + 0.01 * rng.normal(size=(160, 3))
    options = {"grid": {"time": 2, "gamma": 10, "C": 10}, "repeats": 1}
    assert qk.study(features, patients % 2, **options).summary.quantum_score > 0.9
    assert qk.study(features, patients % 2, patients, **options).summary.quantum_score < 0.7


@pytest.mark.usefixtures("_no_side_figures")
def test_a_table_of_a_few_categories_scores_as_it_should(rng):
    table = pd.DataFrame(rng.choice(["no", "yes"], (300, 2)), columns=["a", "b"])
    labels = (table["a"] == "yes") ^ (rng.random(300) < 0.1)
    summary = qk.study(table, labels, grid={"time": 0.5, "C": 1}, repeats=1).summary
    assert min(summary.quantum_score, summary.classical_score) > 0.85


@pytest.mark.usefixtures("_lean_studies")
def test_three_classes_with_a_cap_on_rows():
    features, species = load_iris(return_X_y=True)
    result = qk.study(features, species, feature_map="zz", metric="roc_auc", max_rows=90, repeats=1)
    data = result.summary.data
    assert (data.rows_searched, data.rows_fitted) == (90, 150)
    assert result.summary.quantum_score > 0.95
    assert "--max-rows all" in str(result)


def test_the_papers_protocol_is_as_published(rng):
    table = pd.DataFrame(rng.normal(size=(400, 7)), columns=list("abcdefg"))
    labels = (np.arange(400) < 150).astype(int)
    table += np.outer(labels, [0.4, 1.6, 0, 0.8, 1.2, 2.0, 9])
    table["g"] /= 1000  # the best feature, but of variance under 0.001
    table.iloc[0, 0], table.iloc[1] = np.nan, table.iloc[2]
    result = qk.study(table, labels, grid=GRID, protocol="paper")
    assert result.verdict is None
    assert "optimistic" in str(result)
    assert "1 incomplete and 1 repeated" in str(result)
    assert result.summary.data.features == list("fbeda")
    assert result.summary.quantum_score == result.trials["test_score"].max()

    contest = PaperStudy(Options(protocol="paper", grid=GRID), Examples.of(table, labels)).contest
    view = contest.whole_split(contest.candidates[0].families[0].preparation)
    assert np.bincount(view.y[:134]).tolist() == [67, 67]
    assert np.bincount(view.y[134:]).tolist() == [33, 33]
    np.testing.assert_allclose(view.X.std(axis=0), 1)
    assert np.all(np.diff(f_classif(view.X, view.y)[0]) < 0)

    kernel = qk.ProjectedKernel(qk.HamiltonianEvolution(1.0), 1, "inner")
    gram = kernel(view.X) * 134 / kernel(view.X[:134]).trace()
    svc, train = SVC(kernel="precomputed", C=100, tol=1e-8), gram[:134, :134]
    splits = [(fit.train, fit.new_rows) for fit in contest.protocol.finals.fits[:5]]
    (trial,) = result.trials.query(
        "time == 1 & subsystem_size == 1 & basis == 'inner' & C == 100"
    ).itertuples()
    assert trial.cv_score == pytest.approx(
        cross_val_score(svc, train, view.y[:134], cv=splits).mean()
    )
    assert trial.test_score == svc.fit(train, view.y[:134]).score(gram[134:, :134], view.y[134:])
    expected = qk.geometric_difference(rbf_kernel(view.X), gram, None).value
    assert trial.gd_rbf == pytest.approx(expected, rel=1e-4)


@pytest.mark.usefixtures("_lean_studies")
def test_an_interrupted_study_resumes_without_repeating_work(tmp_path, monkeypatch):
    kept, keep = [], folder.StudyFolder.keep

    def keep_until_interrupted(self, search, index, result):
        keep(self, search, index, result)
        kept.append((search, index))
        if len(kept) == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(folder.StudyFolder, "keep", keep_until_interrupted)
    with pytest.raises(KeyboardInterrupt):
        paper_study(tmp_path, n_jobs=1)
    with pytest.raises(qk.InputError, match="another study"):
        paper_study(tmp_path, random_state=1)
    resumed = paper_study(tmp_path, n_jobs=1)
    assert_same(paper_study(tmp_path), resumed)
    assert len(kept) == len(set(kept)) == 2 + 5 + 2  # circuits, classical kernels, differences
    assert_same(resumed, paper_study(None))


@pytest.mark.usefixtures("_lean_studies")
def test_a_folder_with_anything_else_is_left_alone(tmp_path):
    def contents():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    paper_study(tmp_path / "study")
    (tmp_path / "other").mkdir()
    (tmp_path / "other" / "summary.json").write_text("mine")
    before = contents()
    for out, options, message in [
        ("study", {"metric": "f1"}, "another study, which differs in metric"),
        ("other", {}, "holds other files"),
        ("other/summary.json", {}, "is a file"),
    ]:
        with pytest.raises(qk.InputError, match=message):
            paper_study(tmp_path / out, **options)
    with pytest.raises(qk.InputError, match="differs in data"):
        qk.study(X + 1e-9, Y, grid=GRID, protocol="paper", out=tmp_path / "study")
    assert contents() == before


def test_two_runs_cannot_share_a_folder(tmp_path):
    with folder.StudyFolder(tmp_path).claimed({}), pytest.raises(qk.InputError, match="is running"):
        folder.StudyFolder(tmp_path).claimed({}).__enter__()


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((X, np.ones(90)), {}, "only one class"),
        ((X, [f"case {k}" for k in range(90)]), {}, "90 different values"),
        ((X, np.arange(90) < 4), {}, "Too few rows.*class True .* has 4"),
        ((X, Y, np.arange(90) % 3), {}, "5 separate groups"),
        ((X, Y[:50]), {}, "one value for each of 90 rows"),
        ((X[:, 0], Y), {}, "rows and columns"),
        ((X * np.inf, Y), {}, "'x0' has an infinite"),
        (
            (np.tile(X, 9), Y),
            {"n_features": None, "grid": {"time": 1, "subsystem_size": 20}},
            "20 among 55",
        ),
        ((X, Y), {"metric": "mse"}, "metric must be one of"),
        ((X, Y), {"n_jobs": 0}, "jobs cannot be 0"),
        ((X, np.arange(90) % 3), {"protocol": "paper"}, "takes two classes"),
        ((X, Y, np.arange(90)), {"protocol": "paper"}, "cannot keep groups"),
    ],
)
def test_bad_input_is_named_and_leaves_no_folder(arguments, options, message, tmp_path):
    with pytest.raises(qk.InputError, match=message):
        qk.study(*arguments, **options, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_the_grid_replaces_a_maps_own_values_before_they_are_used():
    X, y = qk.make_ad_hoc(random_state=0)
    unseeded, grid = qk.HamiltonianEvolution(random_state=None), {"time": 0.5, "C": 1}
    result = qk.study(X, y, None, grid, "paper", feature_map=unseeded)
    assert result.summary.recommended["random_state"] == 0
