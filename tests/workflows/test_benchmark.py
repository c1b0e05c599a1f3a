"""Many tables at once."""

from dataclasses import replace
from itertools import combinations
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.dummy import DummyClassifier
from typer.testing import CliRunner

import qkern as qk
from qkern.cli import app
from qkern.reports.latex import as_latex
from qkern.studies.contest.cluster import Cluster
from qkern.studies.ranking import rank_models, signed_rank_p
from qkern.workflows import benchmark as workflow

OPTIONS = {"feature_map": "zz", "cv": 3, "progress": False}


@pytest.mark.usefixtures("_lean_studies")
def test_a_benchmark_agrees_with_the_study_skips_a_bad_table_and_resumes(tmp_path, monkeypatch):
    X, y = qk.make_ad_hoc(60, random_state=0)
    tables = {"first": (X, y), "one class": (X, 0 * y), "copy": (X, y)}
    result = qk.benchmark(tables, out=tmp_path / "out", **OPTIONS)
    alone = qk.study(X, y, **OPTIONS).summary
    assert list(result.refused) == ["one class", "copy"]
    assert result.ranking["p_value"].isna().all()
    assert list(result.table.dropna(subset="qubits")["model"]) == ["ZZ map"]
    assert result.verdicts["quantum"][0] == pytest.approx(alone.quantum_score)
    assert result.verdicts["classical"][0] == pytest.approx(alone.classical_score)

    scored, score_table = [], workflow.score_table
    monkeypatch.setattr(workflow, "score_table", lambda *a: scored.append(a) or score_table(*a))
    tables["=50% <b>"] = qk.make_ad_hoc(60, random_state=1)
    more = qk.benchmark(tables, out=tmp_path / "out", **OPTIONS)
    assert len(scored) == 1
    pd.testing.assert_frame_equal(more.table[more.table["table"] == "first"], result.table)
    assert "'=50%" in (tmp_path / "out" / "table.csv").read_text(encoding="utf-8")
    assert r"50\%" in (tmp_path / "out" / "table.tex").read_text(encoding="utf-8")
    assert "% <b>" not in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")

    name = "[a]--b\n\\x"
    renamed = {part: getattr(result, part).assign(table=name) for part in ("table", "verdicts")}
    assert "\n{[}a]-{}-b \\textbackslash{}x & 2 & " in as_latex(replace(result, **renamed))
    mixed = replace(more, verdicts=more.verdicts.assign(metric=["f1", "r2"]))
    assert "first (F1) & 2 & " in as_latex(mixed)
    partly_ranked = replace(more, ranking=more.ranking[more.ranking["model"] != "RBF SVM"])
    assert "have no rank: RBF SVM." in " ".join(str(partly_ranked).split())


def test_a_model_cannot_take_the_name_of_a_baseline():
    tables = {"first": qk.make_ad_hoc(60, random_state=0)}
    with pytest.raises(qk.InputError, match="Give yours another name"):
        qk.benchmark(tables, classical={"random forest": DummyClassifier()}, **OPTIONS)


def test_a_lost_cluster_ends_the_benchmark_and_is_not_blamed_on_the_tables(monkeypatch):
    closed = Cluster(client=Mock(nthreads=Mock(side_effect=OSError)))
    for module in "workflows.benchmark", "studies.contest.runner":
        monkeypatch.setattr(f"qkern.{module}.active_cluster", lambda: closed)
    with pytest.raises(qk.InputError, match=r"^The Dask scheduler has gone"):
        qk.benchmark({"first": qk.make_ad_hoc(60, random_state=0)}, **OPTIONS)


@pytest.mark.usefixtures("_lean_studies")
def test_the_command_names_a_file_that_it_cannot_read_and_goes_on(tmp_path):
    X, y = qk.make_ad_hoc(60, random_state=0)
    pd.DataFrame(X, columns=["a", "b"]).assign(y=y).to_csv(tmp_path / "good.csv", index=False)
    files = [str(tmp_path / name) for name in ("absent.csv", "good.csv")]
    options = ["--map", "zz", "--repeats", "1", "--out", str(tmp_path / "out")]
    run = CliRunner().invoke(app, ["benchmark", *files, *options])
    assert "absent" in run.stdout
    assert set(pd.read_csv(tmp_path / "out" / "table.csv")["table"]) == {"good"}


def test_models_are_ranked_and_tested_against_the_first():
    values = np.random.default_rng(0).normal([0.9, 0.88, 0.5], 0.03, size=(8, 3))
    scores = pd.DataFrame(values, columns=list("abc")).rename_axis("table").reset_index()
    scores = scores.melt("table", var_name="model", value_name="score").assign(side="classical")
    ranking, p_value = rank_models(scores)
    assert list(ranking["model"]) == ["a", "b", "c"]
    assert p_value == pytest.approx(stats.friedmanchisquare(*values.T).pvalue)
    a_b, a_c, b_c = (stats.wilcoxon(*pair).pvalue for pair in combinations(values.T, 2))
    assert a_c == b_c == 2 / 2**8 < a_b
    # Holm multiplies the smallest of the three pairs' p-values by three, and the largest by one.
    assert list(ranking["p_value"][1:]) == pytest.approx([max(a_b, 3 * a_c), 3 * a_c])


def test_differences_that_are_equal_but_for_rounding_are_ties():
    first, second = np.array([[3, 9, 7, 5, 8, 2, 4], [2, 8, 8, 3, 5, 3, 4]])
    expected = stats.wilcoxon(first - second).pvalue
    assert signed_rank_p(first / 10 - second / 10) == pytest.approx(expected)
