import gzip
import io
import json
import re
from importlib.resources import files
from types import SimpleNamespace
from urllib.error import URLError

import pytest
from commands import run
from sklearn.datasets import _openml

import qkern as qk
from qkern.datasets import short_name
from qkern.errors import InputError
from qkern.workflows.tables import Source

RECORDED = files("sklearn.datasets.tests.data.openml")


@pytest.fixture(autouse=True)
def _openml_as_recorded(monkeypatch, tmp_path):
    """Answer scikit-learn's requests with the responses that its own tests record."""
    monkeypatch.setenv("SCIKIT_LEARN_DATA", str(tmp_path))
    monkeypatch.setattr(_openml, "time", SimpleNamespace(sleep=lambda _: None))
    asked = []

    class Response(io.BytesIO):
        def info(self):
            return {}

    def urlopen(request, *_, **__):
        url = request.get_full_url()
        kinds = {"/features/": "-jdf-", "/qualities/": "-jdq-", "/download/": ".arff"}
        kind = next((name for part, name in kinds.items() if part in url), "-jd-")
        if kind == "-jd-":
            asked.append(re.search(r"\d+$", url)[0])
        if not (folder := RECORDED / f"id_{asked[-1]}").is_dir():
            raise URLError("no route")
        ending = ".arff" if kind == ".arff" else f"{kind}{asked[-1]}."
        (file,) = (file for file in folder.iterdir() if ending in file.name)
        return Response(gzip.decompress(file.read_bytes()))

    monkeypatch.setattr(_openml, "urlopen", urlopen)


@pytest.mark.parametrize(
    ("source", "shape", "label", "count"),
    [
        ("ad-hoc", (300, 4), "even", 150),
        ("breast-cancer", (569, 31), "malignant", 212),
        ("iris", (150, 5), "setosa", 50),
        ("wine", (178, 14), "class_1", 71),
    ],
)
def test_built_in_tables_end_in_a_text_label(source, shape, label, count):
    table = qk.read_table(source)
    assert (short_name(source), table.shape) == (source, shape)
    assert (table.iloc[:, -1] == label).sum() == count


@pytest.mark.usefixtures("_no_side_figures")
def test_a_quantum_kernel_wins_on_ad_hoc_and_the_output_says_that_it_is_synthetic(tmp_path):
    result = run("study", "ad-hoc", "--repeats", 1, "--out", tmp_path)
    assert json.loads((tmp_path / "summary.json").read_text())["verdict"] == "quantum_better"
    assert "synthetic" in result.stdout


def test_a_file_hides_a_built_in_name_but_a_folder_does_not(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "iris").mkdir()
    (tmp_path / "wine").write_text("a,b\n1,2\n")
    assert qk.read_table("iris").shape == (150, 5)
    assert qk.read_table("wine").shape == (1, 2)


@pytest.mark.parametrize(
    ("file", "name"),
    [
        ("heart_failure.csv", "heart_failure"),
        ("My data (2).CSV.GZ", "My_data_2"),
        ("...csv", "table"),
    ],
)
def test_a_file_is_named_after_its_stem(tmp_path, file, name):
    assert short_name(str(tmp_path / file)) == name


@pytest.mark.parametrize(
    ("number", "shape", "label"),
    [
        (1, (11, 39), "class"),
        (2, (11, 39), "class"),
        (61, (150, 5), "class"),
        (62, (101, 17), "type"),
        (292, (85, 15), "Y"),
        (561, (209, 8), "class"),
        (40675, (163, 10), "class"),
        (40945, (1309, 14), "survived"),
    ],
)
def test_openml_comes_with_its_target_last(number, shape, label):
    table = qk.read_table(f"openml:{number}")
    assert (table.shape, table.columns[-1]) == (shape, label)


@pytest.mark.parametrize(("label", "chosen"), [(None, "angry.aggresive"), ("sad.lonely",) * 2])
def test_the_other_targets_of_a_data_set_are_no_features(label, chosen):
    table = Source(data="openml:40589", label=label).table()
    assert (table.label, len(table.features)) == (chosen, 72)
    assert "other targets were left out: amazed.suprised" in table.notes[0]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("openml:37", "openml:37: OpenML did not deliver .*no route"),
        ("openml:diabetes", "give the data set's number"),
        ("breast_cancer", r"nor a built-in data set \(ad-hoc, breast-cancer, iris, wine\)"),
        ("", "neither a file nor"),
        ("absent.csv", "no such file"),
        ("https://example.invalid/data.csv", "does not read URLs"),
    ],
)
def test_a_bad_source_is_explained(source, message):
    with pytest.raises(InputError, match=message):
        qk.read_table(source)
