import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import qkern as qk
from qkern.data.audit import describe_columns
from qkern.data.examples import Examples
from qkern.data.preparation import Preprocessor

LABELS = np.arange(60) % 2


@pytest.fixture
def table(rng):
    return pd.DataFrame(
        {
            "dose": rng.normal(size=60) + LABELS,
            "sex": rng.choice(["Female", "Male"], 60),
            "stage": rng.choice(["1", "2", "3+"], 60),
            "ward": 7,
        }
    )


def test_numbers_are_prepared_as_scikit_learn_would(rng):
    X = rng.normal(size=(90, 9)) * rng.uniform(0.001, 100, 9)
    X[rng.random(X.shape) < 0.1] = np.nan
    expected = make_pipeline(SimpleImputer(strategy="median"), StandardScaler(), SelectKBest(k=4))
    found = Preprocessor(4).fit(X[:60], LABELS).transform(X[60:])
    np.testing.assert_allclose(found, expected.fit(X[:60], LABELS).transform(X[60:]))


def test_text_becomes_indicators_and_constants_go(table):
    fitted = Preprocessor().fit(table, LABELS)
    names = ["dose", "sex=male", "stage=1", "stage=2", "stage=3+"]
    assert fitted.get_feature_names_out().tolist() == names
    np.testing.assert_array_equal(fitted.transform(table)[:, 1] > 0, table["sex"] == "Male")


def test_new_rows_are_matched_by_name_and_spelling(table):
    fitted = Preprocessor().fit(table, LABELS)
    plain = pd.DataFrame({"dose": [0.5], "sex": ["Male"], "stage": ["2"]})
    retyped = pd.DataFrame({"extra": ["?"], "STAGE": [2], "Sex": [" MALE"], "dose": [0.5]})
    np.testing.assert_array_equal(fitted.transform(retyped), fitted.transform(plain))


def test_gaps_and_unseen_categories_work(table):
    fitted = Preprocessor().fit(table, LABELS)
    new = pd.DataFrame({"dose": [np.nan], "sex": [None], "stage": ["unknown"]})
    raw = fitted.transform(new)[0] * fitted.scale_ + fitted.mean_
    usual = table["sex"].mode()[0] == "Male"
    np.testing.assert_allclose(raw, [table["dose"].median(), usual, 0, 0, 0], atol=1e-12)


def test_pandas_own_types_give_the_plain_result(table):
    fancy = table.astype({"dose": "Float64", "sex": "category", "stage": object, "ward": "Int8"})
    expected = Preprocessor().fit_transform(table, LABELS)
    np.testing.assert_array_equal(Preprocessor().fit_transform(fancy, LABELS), expected)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t.drop(columns="dose"), "no column 'dose'"),
        (lambda t: t.assign(dose="high"), "'dose' should hold numbers, but has 'high'"),
        (lambda t: t.assign(dose=np.inf), "'dose' has an infinite"),
        (lambda t: t.to_numpy()[:, :2], "2 columns, not 4"),
    ],
)
def test_unusable_rows_are_named(table, change, message):
    with pytest.raises(qk.InputError, match=message):
        Preprocessor().fit(table, LABELS).transform(change(table))


def test_identifiers_are_left_out_and_named(table, rng):
    table = table.assign(
        n=np.arange(60),
        patientId=rng.integers(30, size=60),
        visit=[f"2020-{k}" for k in range(60)],
        lipid=rng.normal(size=60),
        price=np.sort(rng.integers(10**6, size=60)),
    )
    examples = Examples.of(table, LABELS)
    assert examples.identifiers == ("n", "patientId", "visit")
    assert "--group" in examples.notes[1]


def test_a_leaking_column_and_a_sorted_one_are_named(table, rng):
    assert not any("Check" in note for note in describe_columns(table.drop(columns="dose"), LABELS))
    table = table.assign(outcome=np.array(["well", "ill"])[LABELS], day=np.sort(rng.random(60)))
    notes = describe_columns(table, LABELS)
    assert any(note.startswith("Check 'outcome'") and "leaks" in note for note in notes)
    assert any(note.startswith("Check 'day'") and "sorted" in note for note in notes)


def test_heart_failures_time_is_named_twice(shared_data):
    table = pd.read_csv(shared_data / "heart_failure.csv")
    notes = describe_columns(table.iloc[:, :-1], table.iloc[:, -1].to_numpy())
    assert [note.split(":")[0] for note in notes] == ["Check 'time'"] * 2


def test_rows_without_a_label_are_reported_and_whole_labels_stay_whole(table):
    examples = Examples.of(table, np.where(np.arange(60) < 3, np.nan, LABELS))
    assert (len(examples), examples.classes.tolist()) == (57, [0, 1])
    assert examples.classes.dtype.kind == "i"
    assert examples.notes == ("Rows with no label were left out: 3.",)


def test_equal_rows_join_their_groups():
    X = np.array([[0.0], [1], [2], [-0.0], [4], [5], [6]])
    clusters = Examples.of(X, [0, 1] * 3 + [0], ["a", "a", "b", "c", "c", None, None]).clusters()
    assert pd.factorize(clusters)[0].tolist() == [0, 0, 1, 0, 0, 2, 3]
