"""A model reads new rows exactly as it read its training rows."""

import io
import unicodedata
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import run
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import dump_svmlight_file, load_iris
from sklearn.pipeline import make_pipeline

import qkern as qk
from qkern.models.migrations import complete_preprocessor

pytestmark = pytest.mark.usefixtures("_lean_studies")

GRID = {"time": 0.25, "basis": "inner", "C": 10}


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("grid.toml").write_text('time = 0.25\nbasis = "inner"\nC = 10')


def train(file, *options):
    quick = ["--grid", "grid.toml", "--repeats", 1, "--jobs", 1]
    result = run("study", file, *quick, *options, "--out", "run")
    assert result.exit_code == 0, result.output


def predict(text, *options, model="run/model.qkern"):
    Path("new.txt").write_text(text)
    return run("predict", model, "new.txt", *options)


def predictions(result):
    assert result.exit_code == 0, result.output
    return pd.read_csv(io.StringIO(result.stdout), skip_blank_lines=False)["prediction"]


def test_the_decimal_mark_is_that_of_the_training_file(rng):
    income = rng.integers(10_000, 90_000, 100)
    rows = [f"{i:,}\t{rng.integers(18, 35)};{i % 9 + 1}\t{i > 50_000}\n" for i in income]
    text = ("income\tbmi\trich\n" + "".join(rows)).replace(",", ".").replace(";", ",")
    Path("t.tsv").write_text(text)
    train("t.tsv", "--features", 1)
    assert (predictions(predict(text)) == (income > 50_000)).mean() > 0.97
    assert predictions(predict("income\tnote\n83.691\tx\n")).tolist() == [True]
    assert predictions(predict("income,note\n83691.0,x\n12000,y\n")).tolist() == [True, False]


def test_rows_without_a_header_keep_their_columns():
    X, y = load_iris(return_X_y=True)
    pd.DataFrame(X).assign(y=y).to_csv("iris.csv", header=False, index=False)
    train("iris.csv", "--features", "all")
    with_a_name = predict("6.3,NA,6.0,2.5,2\n")
    assert predictions(with_a_name).tolist() == [2]
    for text in ["6.3,,6.0,2.5,2\n", "6.3,,6.0,2.5\n", "6.3,,6.0,2.5,\n"]:
        assert predict(text).stdout == with_a_name.stdout

    result = predict("5.1,3.5,1.4,0.2\n\nNA,?,,\n63,33,60,25\n6.3,-999,6.0,2.5\n\n")
    assert predictions(result).isna().tolist() == [False, True, True, False, False]
    assert result.stdout.splitlines()[1].startswith("0,")
    assert "got no prediction: 2" in result.stderr
    assert "'column2' has values far outside the training range of 2 to 4.4" in result.stderr
    assert "such as 33.0, in 2 of 5 new rows" in result.stderr
    assert predict(Path("iris.csv").read_text()).stderr == ""


def test_a_file_without_its_label_keeps_its_group_apart(rng):
    table = pd.DataFrame(rng.normal(size=(100, 2))).assign(site=np.arange(100) // 5)
    table.insert(0, "label", (table[0] > 0).astype(int))
    table.to_csv("t.csv", header=False, index=False)
    train("t.csv", "--label", "column1", "--group", "column4")
    for columns in [list(table), [0, 1, "site"], [0, 1]]:
        found = predictions(predict(table[columns].to_csv(header=False, index=False)))
        assert (found == table["label"]).mean() > 0.95
    assert "a gap or a stray separator" in predict("1,0.5,0.5,\n").stderr


def test_an_older_model_says_that_it_cannot_tell_whether_the_label_is_there(rng):
    table = pd.DataFrame(rng.normal(size=(40, 2)), columns=["column2", "column3"])
    model = make_pipeline(qk.Preprocessor(), qk.QuantumSVC()).fit(table, table["column2"] > 0)
    complete_preprocessor(model[0])
    qk.save(model, "model.qkern")
    assert "the label included" in predict("0.5,0.5,7\n", model="model.qkern").stderr
    assert predict("0.5,0.5\n", model="model.qkern").stderr == ""


def test_a_few_rows_of_text_are_not_taken_for_a_header(rng):
    table = pd.DataFrame({"a": rng.choice(["red", "blue"], 60), "b": rng.choice(list("xyz"), 60)})
    table["y"] = table["a"].map({"red": "ripe", "blue": "raw"})
    table.to_csv("t.csv", header=False, index=False)
    train("t.csv")
    assert predictions(predict("red,x\n")).tolist() == ["ripe"]
    assert predictions(predict("blue,y\nred,z\nred,x\n")).tolist() == ["raw", "ripe", "ripe"]


def test_a_frame_that_trains_also_predicts(rng):
    y = np.arange(80) % 2
    words = [unicodedata.normalize("NFD", word) for word in ("sévère", "léger")]
    table = pd.DataFrame({"state": np.array(words)[y], "dose": [" ?", *map(str, rng.random(79))]})
    model = qk.study(table, y, grid=GRID, protocol="paper").model
    assert model.score(table, y) == 1
    qk.save(model, "model.qkern")
    found = predict("state,dose\nsévère,0.5\nLÉGER,?\n", model="model.qkern")
    assert (predictions(found).tolist(), found.stderr) == ([0, 1], "")


def test_genotypes_decide_the_label_from_a_file_and_from_python(rng):
    genes = rng.choice(["AA", "Aa", "aa"], 90)
    table = pd.DataFrame({"gene": genes, "dose": rng.random(90), "y": genes == "Aa"})
    table.to_csv("t.csv", index=False)
    assert "--role gene=category" in run("study", "t.csv").stderr
    train("t.csv", "--role", "gene=category")
    assert predictions(predict(table.to_csv())).tolist() == table["y"].tolist()
    assert qk.load("run/model.qkern").score(table, table["y"].astype(str)) == 1


def test_a_libsvm_file_needs_no_mention_of_its_zeros(rng):
    X = rng.normal(size=(60, 3))
    dump_svmlight_file(X, X[:, 0] > 0, "t.svm", zero_based=False)
    train("t.svm", "--features", "all")
    assert predictions(predict("0 1:1.5\n0 1:-1.5 2:0.1\n")).tolist() == [1, 0]


def test_a_model_that_was_chosen_under_shots_predicts_exactly_unless_asked(rng):
    table = pd.DataFrame({"a": rng.normal(size=60), "b": rng.normal(size=60)})
    table.assign(y=table["a"] > 0).to_csv("t.csv", index=False)
    train("t.csv", "--shots", 100)
    whole, shorter = (predict(rows.to_csv()).stdout for rows in (table, table[:-1]))
    assert whole.startswith(shorter)
    assert predict(table.to_csv(), "--shots", 100).stdout != whole
    decide = qk.load("run/model.qkern").decision_function
    np.testing.assert_allclose(decide(table[:9]), decide(table)[:9])


def test_a_model_without_names_or_a_preprocessor_predicts():
    X, y = load_iris(return_X_y=True)
    model = CalibratedClassifierCV(qk.QuantumSVC()).fit(X, y)
    qk.save(model, "model.qkern")
    result = predict(pd.DataFrame(X).add_prefix("f").to_csv(), model="model.qkern")
    found = pd.read_csv(io.StringIO(result.stdout)).filter(like="probability_")
    np.testing.assert_allclose(found, model.predict_proba(X), atol=1e-7)
    assert "line 2 has a gap" in predict("1,2,3,4\n1,,3,4\n", model="model.qkern").stderr
