"""What a study says for each kind of result. The results are made from the stored folders."""

from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from matplotlib.figure import Figure

import qkern as qk
from qkern.reports.advice import next_steps
from qkern.reports.references import references
from qkern.studies.field.entries import Entry, Role

STORED = Path(__file__).parents[1] / "stored"
COMMANDS = ["--max-rows", "--effort thorough", "qkern predict", "qkern cost", "--minutes 10"]


@pytest.fixture(scope="module")
def studies():
    return {number: qk.load_study(STORED / f"format-{number}" / "study") for number in (1, 2, 3)}


def changed(study, *, data=None, **fields):
    record = replace(
        study.summary.data, **{"source": "t.csv", "notes": [], "cautions": []} | (data or {})
    )
    return replace(study, summary=replace(study.summary, data=record, **fields))


def said(study):
    return " ".join(str(study).split())


@pytest.mark.parametrize(
    ("verdict", "interval", "seconds", "first", "commands"),
    [
        ("quantum_better", (0.1, 0.2), 60, "Predict", ["qkern predict", "qkern cost"]),
        ("quantum_better", (0.1, 0.2), 601, "Predict", COMMANDS[2:]),
        ("quantum_better", (0.1, 0.2), None, "Predict", ["qkern predict"]),
        ("classical_better", (-0.2, -0.1), 601, "Use the best classical", ["--effort thorough"]),
        ("no_evidence", (-0.1, 0.01), 60, "Use the best classical", [COMMANDS[1], "qkern cost"]),
        ("no_evidence", (-0.1, 0.1), None, "Gather more rows", ["--effort thorough"]),
    ],
)
def test_the_next_steps_follow_the_verdict(studies, verdict, interval, seconds, first, commands):
    study = changed(
        studies[3], verdict=verdict, interval=interval, device_seconds=seconds, fixed_width=False
    )
    assert next_steps(study)[0].sentence.startswith(first)
    assert [command for command in COMMANDS if command in said(study)] == commands


def test_the_next_steps_suit_how_the_study_was_run(studies):
    unsure = {"verdict": "no_evidence", "interval": (-0.1, 0.1)}
    capped = changed(studies[3], data={"rows": 5000, "cautions": ["Check 'a'."]}, **unsure)
    warning, more_rows, *_ = next_steps(capped)
    assert "the warning" in warning.sentence
    assert more_rows.command == "--max-rows all"
    assert "run the same study again into a new folder" in more_rows.sentence
    assert 'effort="thorough"' in said(changed(studies[3], data={"source": None}, **unsure))
    assert "thorough" not in said(changed(studies[3], effort="thorough", **unsure))


def test_a_lead_that_more_features_undo_is_no_reason_to_go_quantum(studies):
    won = {"verdict": "quantum_better", "interval": (0.1, 0.2), "fixed_width": True}
    study = changed(studies[3], classical_score_all_features=1.0, **won)
    assert next_steps(study)[0].sentence.startswith("Use the best classical")


def test_device_time_is_given_only_where_it_was_recorded(studies):
    plateau = replace(studies[3].summary.plateau, size=2, out_of=5)
    timed = said(changed(studies[3], device_seconds=5400, shots=500, plateau=plateau))
    for part in "roughly 90 min", "500 shots (runs)", "needs the least device time":
        assert part in timed
    assert "device time" not in said(changed(studies[3], plateau=plateau))


@pytest.mark.parametrize("number", [1, 2, 3])
def test_the_folds_average_to_the_scores_of_the_verdict(studies, number):
    summary, folds = studies[number].summary, pd.DataFrame(studies[number].summary.folds)
    assert len(folds) == summary.repeats * summary.n_splits
    assert folds["quantum"].mean() == pytest.approx(summary.quantum_score)
    assert folds["classical"].mean() == pytest.approx(summary.classical_score)


def test_only_the_methods_that_were_used_are_cited(studies):
    def cited(**fields):
        return " ".join(source.citation for source in references(changed(studies[3], **fields)))

    def only(role, method):
        return [Entry(name="a", side="quantum", role=role, width=2, method=method)]

    only_zz = cited(field=only(Role.MAP, "zz"))
    assert ("Havlíček" in only_zz, "Nadeau" in only_zz) == (True, True)
    assert ("Shaydulin" in only_zz, "Sahin" in only_zz) == (False, False)
    assert "Nadeau" not in cited(n_splits=1)
    assert "Egginger" not in cited(field=only(Role.OWN, None))
    assert "Sahin" in cited(field=only(Role.TRAINED, "aligned"))


def test_the_next_steps_name_the_folder_and_the_classical_setting():
    table = qk.read_table("iris")[::2]
    with pytest.raises(qk.InputError, match=r"qk.read_table\('iris.csv'\)"):
        qk.study("iris.csv", "species")
    result = qk.study(table, "species", grid={"time": 0.25, "basis": "inner", "C": 1}, cv=3)
    best = result.leaderboard.query("side == 'classical'")["name"].iloc[0]
    trials = result.classical_trials.query("candidate == @best")
    chosen = trials.loc[trials.groupby("fold")["cv_score"].idxmax()]
    (setting,) = (row.usual_setting for row in result.summary.leaderboard if row.name == best)
    assert (chosen[list(setting)] == setting).all(axis=1).sum() == max(
        chosen.groupby(list(setting)).size()
    )
    assert f"most often chosen setting was {next(iter(setting))}=" in said(result)
    from_file = changed(result, data={"source": "iris"}, verdict="no_evidence")
    commands = [step.command for step in next_steps(from_file, Path("my run"))]
    assert "qkern cost 'my run' --backend fez" in commands
    assert qk.plots.gram(result, "species", Figure().subplots(), X=table).get_xticks().size == 3
