"""The default field, its race and its answer."""

import numpy as np
import pandas as pd
import pytest
from qiskit.circuit.library import z_feature_map
from sklearn.base import clone
from sklearn.datasets import load_wine
from sklearn.model_selection import PredefinedSplit, cross_val_score

import qkern as qk
from qkern.data.examples import Examples
from qkern.studies.conduct import Study
from qkern.studies.options import Options
from qkern.studies.results import folder

ONE = {"grid": {"time": 0.25, "basis": "inner", "C": 10}, "repeats": 1}


def said(result):
    return " ".join(str(result).split())


def contest(X, y, groups=None, **options):
    return Study(Options(**options), Examples.of(X, y, groups)).contest


def play(X, y, **options):
    return contest(X, y, **options).play(lambda _, tasks: {k: task() for k, task in tasks.items()})


@pytest.fixture(scope="module")
def ad_hoc(tmp_path_factory):
    return qk.study(*qk.make_ad_hoc(random_state=0), repeats=1, out=tmp_path_factory.mktemp("run"))


def test_the_default_study_finds_the_advantage_on_ad_hoc_data(ad_hoc):
    assert ad_hoc.verdict == "quantum_better"
    assert ad_hoc.summary.quantum_score > 0.95
    chosen = ad_hoc.summary.recommended
    assert (chosen["map"], chosen["scaling"], chosen["bandwidth"]) == ("zz", "as given", 1)
    assert ad_hoc.model.score(*qk.make_ad_hoc(random_state=0)) > 0.97
    assert "The best quantum candidate (ZZ map, all 2 features" in said(ad_hoc)
    assert "Entanglement helped" in said(ad_hoc)


def test_the_leaderboard_has_each_candidate_as_its_trials_tune_it(ad_hoc):
    board = ad_hoc.leaderboard
    assert list(board) == ["name", "side", "score", "low", "high"]
    assert board["score"].round(9).is_monotonic_decreasing
    assert ((board["low"] < board["score"]) & (board["score"] <= board["high"])).all()
    finals = pd.concat([ad_hoc.trials, ad_hoc.classical_trials], ignore_index=True)
    finals = finals[finals["stage"] == "final"]
    winners = finals.loc[finals.groupby(["candidate", "fold"])["cv_score"].idxmax()]
    expected = winners.groupby("candidate")["test_score"].mean()
    assert board.set_index("name")["score"].to_dict() == pytest.approx(expected.to_dict())
    for model in "gradient boosting", "unentangled twins":
        assert f"{model}, all 2 features" in set(board["name"][board["side"] == "classical"])


def test_a_raced_study_reopens_and_is_analysed_by_its_race(ad_hoc):
    opened = qk.load_study(ad_hoc.folder)
    assert opened.summary == ad_hoc.summary
    pd.testing.assert_frame_equal(opened.trials, ad_hoc.trials)
    analysis = qk.Analysis(opened).where(map="zz", scaling="standardised")
    assert len(analysis.marginal("bandwidth", "reps")) == 12
    assert "figure-influence" in (ad_hoc.folder / "report.html").read_text(encoding="utf-8")


def test_a_raced_study_resumes_to_the_result_of_one_job(ad_hoc, tmp_path, monkeypatch):
    kept, keep = [], folder.StudyFolder.keep

    def keep_until_interrupted(self, stage, key, result):
        keep(self, stage, key, result)
        kept.append((stage, key))
        if [name for name, _ in kept].count("own/final") == 5:
            raise KeyboardInterrupt

    monkeypatch.setattr(folder.StudyFolder, "keep", keep_until_interrupted)
    options = {"repeats": 1, "out": tmp_path, "n_jobs": 1}
    with pytest.raises(KeyboardInterrupt):
        qk.study(*qk.make_ad_hoc(random_state=0), **options)
    resumed = qk.study(*qk.make_ad_hoc(random_state=0), **options)
    assert len(kept) == len(set(kept))
    assert resumed.summary == ad_hoc.summary


@pytest.mark.parametrize("name", ["angle", "reuploading"])
@pytest.mark.usefixtures("_no_side_figures")
def test_a_circuit_that_does_not_entangle_ties_with_its_twin(name, rng):
    X = rng.normal(size=(150, 2))
    result = qk.study(X, np.sin(4 * X).sum(axis=1) > 0, feature_map=name, repeats=1)
    assert result.verdict == "no_evidence"
    assert result.summary.twin_score == pytest.approx(result.summary.quantum_score, abs=0.015)
    assert "lasting" not in said(result)


def test_an_outer_folds_labels_do_not_decide_what_reaches_its_final(rng):
    X, folds = rng.normal(size=(120, 7)), np.arange(120) % 3
    y = (X[:, 0] * X[:, 1] + X[:, 2] > 0).astype(int)
    options = {"feature_map": "angle", "n_features": 3, "cv": PredefinedSplit(folds)}
    plain, flipped = (play(X, labels, **options).finals for labels in (y, y ^ (folds == 0)))
    same = np.array(
        [
            (a == b).all(axis=1)
            for a, b in zip(plain.alive.values(), flipped.alive.values(), strict=True)
        ]
    ).all(axis=0)
    assert same[:3].tolist() == [True, False, False]


def test_no_heat_of_a_shuffled_fold_is_trained_or_tuned_on_that_fold(rng):
    protocol = contest(rng.normal(size=(600, 2)), np.arange(600) % 2, feature_map="angle").protocol
    heats, runs = protocol.heats, [run for fit in protocol.heats.fits for run in fit.held_out]
    for raced, final in zip(heats.folds, protocol.finals.folds, strict=True):
        seen = [(runs[k], heats.fits[heats.fit_of_run[k]].train) for k in raced.tuning]
        own = protocol.finals.outer_fit(final).new_rows
        assert len(seen) == 6
        assert not np.isin(np.concatenate([rows for pair in seen for rows in pair]), own).any()


@pytest.mark.parametrize("pattern", [np.multiply, lambda a, b: np.sin(2.4 * a) * np.sin(2.4 * b)])
def test_columns_that_matter_only_together_are_kept(pattern, rng):
    X = rng.normal(size=(400, 12))
    for y, regression in [
        (pattern(X[:, 3], X[:, 8]) > 0, False),
        (pattern(X[:, 3], X[:, 8]), True),
    ]:
        assert qk.Preprocessor(2, patterns=True, regression=regression).fit(X, y).columns_ == [
            "x3",
            "x8",
        ]
    y = (X[:, 3] > 0.5) ^ (X[:, 8] > 0.5)
    assert qk.Preprocessor(2, patterns=True).fit(1.0 * (X > 0.5), y).columns_ == ["x3", "x8"]


def test_without_patterns_the_choice_is_anovas(rng):
    X = rng.normal(size=(300, 20))
    y = X @ rng.normal(size=20) + 5 * rng.normal(size=300) > 0
    assert (
        qk.Preprocessor(5, patterns=True).fit(X, y).columns_
        == qk.Preprocessor(5).fit(X, y).columns_
    )


def test_what_the_user_set_in_a_map_is_kept_and_any_parameter_is_an_axis(rng):
    X, y = rng.normal(size=(60, 3)), np.arange(60) % 2
    maps = [qk.IQP(0.3, reps=3), qk.ZZ(entanglement="circular"), z_feature_map]
    iqp, zz, function = (c.settings for c in contest(X, y, feature_map=maps).side("quantum"))
    assert (set(iqp["bandwidth"]), set(iqp["reps"])) == ({0.3}, {3})
    assert set(zz["entanglement"]) == {"circular"}
    assert zz["bandwidth"].nunique() == function["bandwidth"].nunique() > 5
    grid = {"reps": [1, 3], "entanglement": ["linear", [(0, 2)]], "C": 1}
    (candidate,) = contest(X, y, feature_map=qk.IQP(0.3), grid=grid).side("quantum")
    assert set(candidate.settings["entanglement"]) == {"linear", "0-2"}
    assert repr(candidate.families[-1].feature_map) == repr(qk.IQP(0.3, 3, [(0, 2)]))


@pytest.mark.usefixtures("_lean_studies")
def test_a_fixed_width_compares_like_for_like_and_says_what_all_features_give(rng):
    X = rng.normal(size=(150, 8))
    free, fixed = (qk.study(X, X.sum(axis=1) > 0, n_features=n, **ONE) for n in ("auto", 2))
    assert free.verdict == "classical_better"
    assert fixed.summary.classical_score < 0.8 < 0.9 < fixed.summary.classical_score_all_features
    assert "Given all 8 features, classical models score 9" in said(fixed)
    assert "There are too few rows to tell" in said(fixed)


def test_a_rare_class_keeps_all_its_rows(rng):
    y = np.arange(40_000) < 390
    found = contest(rng.normal(size=(40_000, 2)), y, **ONE)
    assert np.bincount(found.protocol.searched.labels).tolist() == [610, 390]
    np.testing.assert_allclose(found.metric.shares, [1 - 390 / 40_000, 390 / 40_000])


@pytest.mark.usefixtures("_lean_studies")
def test_a_kernel_on_single_qubits_is_recommended_where_it_ties_with_a_fidelity():
    X = np.random.default_rng(0).normal(size=(80, 3))
    result = qk.study(X + 4 * (X[:, :1] > 0), X[:, 0] > 0, feature_map="iqp", cv=2)
    assert result.summary.plateau.values["subsystem_size"] == [1, 3]
    assert result.summary.recommended["subsystem_size"] == 1
    priced = qk.estimate_cost(result, "manila").stages["seconds"].sum()
    assert result.summary.device_seconds == pytest.approx(priced, rel=0.1)


def test_the_score_against_shots_is_held_out(rng):
    result = qk.study(rng.normal(size=(100, 500)), np.arange(100) % 2, **ONE)
    curve = result.diagnosis.shot_scores
    assert curve.held_out
    assert curve.exact == pytest.approx(result.summary.quantum_score)
    assert max(curve.scores) < 0.65


def test_the_score_against_shots_is_that_of_the_recommended_setting():
    X, y = load_wine(return_X_y=True)
    X, y = (part[np.random.default_rng(0).permutation(len(y))] for part in (X, y))
    feature_map = qk.HamiltonianEvolution(time=1 / 16, trotter_steps=1)
    result = qk.study(X, y, feature_map=feature_map, n_features=None, repeats=1)
    assert result.summary.recommended["subsystem_size"] == 1

    def score(engine):
        model = clone(result.model).set_params(svc__kernel__engine=engine)
        return cross_val_score(model, X, y, scoring="balanced_accuracy").mean()

    exact, sampled = score("auto"), np.mean([score(qk.Shots(16, seed)) for seed in range(4)])
    curve = result.diagnosis.shot_scores
    assert exact - sampled > 0.2
    assert curve.exact - curve.scores[0] == pytest.approx(exact - sampled, abs=0.1)


@pytest.mark.usefixtures("_no_side_figures")
def test_sides_that_never_differ_still_get_the_interval_that_their_rows_allow(rng):
    y = np.arange(60) % 2
    result = qk.study(rng.normal(size=(60, 2)) + 20 * y[:, None], y, **ONE)
    assert result.summary.interval == pytest.approx((-3 / 60, 3 / 60))


@pytest.mark.usefixtures("_no_side_figures")
def test_one_group_far_from_the_rest_does_not_decide_a_regression(rng):
    X, groups = rng.normal(size=(120, 2)), np.arange(120) // 12
    y = X[:, 0] ** 3 + rng.normal(size=120) / 10
    X[groups == 0] += 9
    result = qk.study(X, y, groups, **ONE)
    assert abs(result.summary.quantum_score - result.summary.classical_score) < 1
    assert "it counts as -1" in said(result).lower()


@pytest.mark.usefixtures("_no_side_figures")
def test_a_column_that_names_people_keeps_their_rows_together(rng):
    people = np.arange(180) // 6
    table = pd.DataFrame(rng.normal(size=(30, 3))[people] + rng.normal(size=(180, 3)) / 100)
    y = rng.permutation(30)[people] % 2
    result = qk.study(table.assign(**{"subject#": people}), y, **ONE)
    assert result.summary.data.features == ["0", "1", "2"]
    assert result.summary.classical_score < 0.75
    assert "as with --group subject#" in said(result)
    assert "--group" in contest(table.assign(code=people), y, **ONE).protocol.notes[0]
    with pytest.raises(qk.InputError, match="keep nothing together"):
        qk.study(table, y, [f"S{p}_{k}" for k, p in enumerate(people)])


def test_a_hopeless_request_is_refused_with_its_estimate(rng):
    grid = {"trotter_steps": [27, 81], "time": np.linspace(1, 2, 20), "subsystem_size": "n"}
    with pytest.raises(qk.InputError, match=r"would take about [\d,.]+ (h|days)"):
        qk.study(rng.normal(size=(1000, 19)), np.arange(1000) % 2, grid=grid, n_features=None)


@pytest.mark.usefixtures("_no_side_figures")
def test_probabilities_are_calibrated_and_influence_finds_the_column(rng):
    X = rng.normal(size=(2400, 3))
    chances = 1 / (1 + np.exp(2 - 2 * X[:, 1]))
    y = rng.random(2400) < chances
    result = qk.study(X[:1200], y[:1200], max_rows=300, **ONE)
    found = result.calibrated_model.predict_proba(X[1200:])
    assert np.abs(found[:, 1] - chances[1200:]).mean() < 0.05
    np.testing.assert_array_equal(result.calibrated_model.predict(X[1200:]), found.argmax(axis=1))
    assert result.summary.influence["x1"] > 0.6
