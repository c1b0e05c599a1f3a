"""Files of every released format must keep opening. These are never regenerated."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import qkern as qk
from qkern.workflows.study import advised_model

FOLDER = Path(__file__).with_name("format-1")
ROWS = pd.read_csv(FOLDER / "rows.csv")  # new rows, with the scores that each model gave them
SECOND = Path(__file__).with_name("format-2")  # of study folders; its model files are of format 1
TARGETS = pd.read_csv(SECOND / "rows.csv")
THIRD = Path(__file__).with_name("format-3")  # its model files are of format 2
NEW = pd.read_csv(THIRD / "rows.csv")
FOURTH = Path(__file__).with_name("format-4")
CLASSICAL = Path(__file__).with_name("model-format-3")


def test_a_study_folder_opens_whole():
    result = qk.load_study(FOLDER / "study")
    assert (result.verdict, len(result.trials), len(result.classical_trials)) == (
        "no_evidence",
        10,
        1935,
    )
    assert result.summary.data.features == ["a", "b", "sex=m"]
    assert "time=0.5" in str(result)
    np.testing.assert_allclose(result.model.decision_function(ROWS), ROWS["study"], atol=1e-10)


def test_a_study_without_diagnostics_still_gets_a_report(tmp_path):
    qk.write_report(qk.load_study(FOLDER / "study"), tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "figure-scores" in page
    assert "figure-spectrum" not in page


@pytest.mark.parametrize("name", ["aligned", "pegasos"])
def test_a_trained_model_opens_whole(name):
    model = qk.load(FOLDER / f"{name}.qkern")
    np.testing.assert_allclose(model.decision_function(ROWS[["a", "b"]]), ROWS[name], atol=1e-10)
    assert model.queries_ > 0


def test_a_study_of_format_2_opens_with_its_diagnosis_and_controls(tmp_path):
    result = qk.load_study(SECOND / "study")
    assert (result.summary.metric, len(result.trials), len(result.classical_trials)) == (
        "r2",
        10,
        1365,
    )
    assert result.controls["planted"].quantum_score == pytest.approx(0.83476, abs=1e-5)
    assert "planted classes, by balanced accuracy" in str(result)
    assert result.diagnosis.shot_scores.shots == [16, 128, 1024, 8192, 65536]
    np.testing.assert_allclose(result.model.predict(TARGETS), TARGETS["study"], atol=1e-10)
    qk.write_report(result, tmp_path / "report.html")
    assert "figure-spectrum" in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", ["imported", "combined", "nystroem"])
def test_a_regressor_opens_whole(name):
    model = qk.load(SECOND / f"{name}.qkern")
    np.testing.assert_allclose(model.predict(TARGETS[["a", "b"]]), TARGETS[name], atol=1e-8)


def test_a_study_of_format_3_opens_with_its_leaderboard_and_probabilities(tmp_path):
    result = qk.load_study(THIRD / "study")
    counts = len(result.trials), len(result.classical_trials), len(result.leaderboard)
    assert counts == (630, 1144, 11)
    assert "'a' (80%)" in str(result)
    np.testing.assert_allclose(result.model.decision_function(NEW), NEW["study"], atol=1e-10)
    probabilities = result.calibrated_model.predict_proba(NEW)[:, 1]
    np.testing.assert_allclose(probabilities, NEW["probability"], atol=1e-10)
    qk.write_report(result, tmp_path / "report.html")
    assert "figure-spectrum" in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", ["calibrated", "process"])
def test_a_model_file_of_format_2_opens_whole(name):
    model = qk.load(THIRD / f"{name}.qkern")
    np.testing.assert_allclose(model.predict_proba(NEW[["a", "b"]])[:, 1], NEW[name], atol=1e-8)


def test_a_plan_opens_with_its_rows_and_its_measured_model():
    folder = THIRD / "plan"
    result = qk.load_study(folder)
    assert (result.summary.plan.backend, result.plan_rows.shape) == ("fake_manila", (60, 3))
    assert "Score against device time" in str(result)
    expected = pd.read_csv(THIRD / "plan_scores.csv")
    measured = qk.load(folder / "rehearsed-fake_manila.qkern", engine="statevector")
    for name, model in ("study", result.model), ("measured", measured):
        np.testing.assert_allclose(model.decision_function(expected), expected[name], atol=1e-10)


@pytest.mark.parametrize(
    ("folder", "roles"),
    [
        (FOLDER / "study", {"map", "baseline"}),
        (SECOND / "study", {"map", "baseline"}),
        (THIRD / "study", {"map", "baseline", "twin"}),
        (THIRD / "plan", {"map", "baseline", "twin", "plan"}),
    ],
)
def test_an_older_study_gains_a_field_and_says_that_it_has_no_omissions(folder, roles, tmp_path):
    result = qk.load_study(folder)
    assert [entry.name for entry in result.summary.field] == list(result.leaderboard["name"])
    assert {entry.role for entry in result.summary.field} == roles
    assert (result.summary.effort, len(result.omitted)) == ("quick", 0)
    qk.write_report(result, tmp_path / "report.html")
    assert "did not record which kernels" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_study_of_format_4_opens_with_its_field_and_its_folds(tmp_path):
    result, rows = qk.load_study(FOURTH / "study"), pd.read_csv(FOURTH / "rows.csv")
    assert list(result.omitted["name"]) == ["circuits on unscaled features"]
    assert {entry.role for entry in result.summary.tried} == {"map", "baseline", "twin"}
    assert np.mean([fold.quantum for fold in result.summary.folds]) == result.summary.quantum_score
    assert [note[:9] for note in result.summary.data.cautions] == ["Check 'b'"]
    np.testing.assert_allclose(result.model.decision_function(rows), rows["study"], atol=1e-10)
    qk.write_report(result, tmp_path / "report.html")
    assert 'id="omitted"' in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", ["forest", "boosting", "logistic", "laplacian", "twin"])
def test_a_classical_model_file_of_format_3_opens_whole(name):
    rows, model = pd.read_csv(CLASSICAL / "rows.csv"), qk.load(CLASSICAL / f"{name}.qkern")
    np.testing.assert_allclose(model.decision_function(rows[["a", "b"]]), rows[name], atol=1e-10)


def test_trees_for_a_quantity_and_a_studys_classical_model_open_whole():
    rows, trees = pd.read_csv(CLASSICAL / "rows.csv"), qk.load(CLASSICAL / "regression.qkern")
    np.testing.assert_allclose(trees.predict(rows[["a", "b"]]), rows["regression"], atol=1e-10)
    model = qk.load_study(CLASSICAL / "study").calibrated_classical_model
    np.testing.assert_allclose(model.predict_proba(rows)[:, 1], rows["study"], atol=1e-10)


def test_an_older_folder_holds_no_classical_model_and_says_what_it_has():
    assert qk.load_study(FOURTH / "study").classical_model is None
    with pytest.raises(qk.InputError, match=r"does not hold that model.*model\.qkern"):
        advised_model(FOLDER / "study")
