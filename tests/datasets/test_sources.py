from unittest.mock import create_autospec
from urllib.error import URLError

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from sklearn import datasets
from sklearn.utils import Bunch

from qkern.datasets import load_table
from qkern.errors import InputError


@pytest.fixture(autouse=True)
def fetch_openml(monkeypatch):
    mock = create_autospec(datasets.fetch_openml)
    monkeypatch.setattr(datasets, "fetch_openml", mock)
    return mock


@pytest.mark.parametrize(
    ("source", "shape", "label", "count"),
    [
        ("breast-cancer", (569, 31), "malignant", 212),
        ("iris", (150, 5), "setosa", 50),
        ("wine", (178, 14), "class_1", 71),
    ],
)
def test_built_in_tables_end_in_a_text_label(source, shape, label, count):
    name, table = load_table(source)
    assert (name, table.shape) == (source, shape)
    assert table.dtypes.iloc[-1] == "str"
    assert (table.iloc[:, -1] == label).sum() == count


def test_a_file_hides_a_built_in_name_but_a_folder_does_not(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "iris").mkdir()
    (tmp_path / "wine").write_text("a,b\n1,2\n")
    assert load_table("iris")[1].shape == (150, 5)
    assert load_table("wine")[1].shape == (1, 2)


@pytest.mark.parametrize(
    ("file", "name"),
    [
        ("heart_failure.csv", "heart_failure"),
        ("My data (2).CSV.GZ", "My_data_2"),
        ("...csv", "table"),
    ],
)
def test_a_file_is_named_after_its_stem(tmp_path, file, name):
    (tmp_path / file).write_text("a,b\n1,2\n")
    assert load_table(str(tmp_path / file))[0] == name


def test_openml_is_typed_like_a_file_with_its_target_last(fetch_openml):
    frame = pd.DataFrame(
        {
            "class": pd.Categorical(["1", "2", "1"]),
            "age": [61.0, 47.0, 35.0],
            "sex": pd.Categorical(["f", None, "m"]),
            "ticket": ["12", "13", "A5"],
        }
    )
    fetch_openml.return_value = Bunch(frame=frame, target_names=["class"])
    name, table = load_table("openml:37")
    fetch_openml.assert_called_once_with(data_id=37, as_frame=True)
    assert name == "openml-37"
    columns = {"age": [61, 47, 35], "sex": ["f", np.nan, "m"], "ticket": ["12", "13", "A5"]}
    assert_frame_equal(table, pd.DataFrame({**columns, "class": [1, 2, 1]}))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("openml:37", "openml:37: OpenML did not deliver .*no route"),
        ("openml:diabetes", "give the data set's number"),
        ("breast_cancer", r"neither a file nor a built-in data set \(breast-cancer, iris, wine\)"),
        ("", "neither a file nor"),
        ("absent.csv", "no such file"),
        ("https://example.invalid/data.csv", "does not read URLs"),
    ],
)
def test_a_bad_source_is_explained(fetch_openml, source, message):
    fetch_openml.side_effect = URLError("no route")
    with pytest.raises(InputError, match=message):
        load_table(source)
