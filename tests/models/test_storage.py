import io
import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

import qkern as qk

X, SPECIES = load_iris(return_X_y=True, as_frame=True)
NAMES = pd.Series(np.array(["setosa", "versicolor", "virginica"], dtype=object)[SPECIES])


@pytest.fixture
def saved(tmp_path):
    qk.save(qk.QuantumSVC().fit(X, NAMES), tmp_path / "model.qkern")
    return tmp_path / "model.qkern"


def rewrite(path, name, change):
    with zipfile.ZipFile(path) as archive:
        members = {member: archive.read(member) for member in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for member, content in members.items():
            archive.writestr(member, change(content) if member == name else content)


@pytest.mark.parametrize(
    "model",
    [
        qk.QuantumSVC(class_weight={"setosa": 2.0}),
        qk.QuantumSVC(
            qk.ProjectedKernel(qk.ZZ(0.2, entanglement=[(0, 1)]), 2, "inner"), rescale=True
        ),
        qk.QuantumSVC(qk.FidelityKernel(qk.Covariant(), qk.GraphState([(0, 1)]), [0.3, 1.0])),
        make_pipeline(StandardScaler(), qk.QuantumSVC(qk.FidelityKernel(qk.IQP(0.3)))),
        qk.AlignedSVC(
            qk.FidelityKernel(qk.IQP(0.2), qk.Bandwidths(qk.Interleaved(qk.EfficientSU2()))),
            steps=3,
        ),
        make_pipeline(MinMaxScaler(), qk.QuantumSVC()),
    ],
)
def test_a_model_comes_back_whole(model, tmp_path):
    qk.save(model.fit(X, NAMES), tmp_path / "m.qkern")
    loaded = qk.load(tmp_path / "m.qkern")
    assert repr(loaded) == repr(model)
    np.testing.assert_array_equal(loaded.decision_function(X), model.decision_function(X))
    np.testing.assert_array_equal(loaded.predict(X), model.predict(X))


def test_training_comes_back_with_its_model(tmp_path):
    kernel = qk.FidelityKernel(qk.IQP(0.2), qk.RealAmplitudes())
    aligned = qk.AlignedSVC(kernel, steps=4).fit(X, NAMES)
    pegasos = qk.PegasosSVC(kernel, steps=30, align=True).fit(X, NAMES == "setosa")
    qk.save([aligned, pegasos], tmp_path / "m.qkern")
    first, second = qk.load(tmp_path / "m.qkern")
    pd.testing.assert_frame_equal(first.history_, aligned.history_)
    np.testing.assert_array_equal(second.decision_function(X), pegasos.decision_function(X))


def test_the_haar_state_is_stored_and_not_redrawn(saved, monkeypatch):
    expected = qk.load(saved).decision_function(X)
    monkeypatch.delattr(np.random, "default_rng")
    loaded = qk.load(saved)
    assert loaded.kernel_.feature_map.initial_state.shape == (5, 2)
    np.testing.assert_array_equal(loaded.decision_function(X), expected)


def test_another_engine_can_be_given_at_loading(saved):
    assert qk.load(saved, engine=qk.Statevector("1MB")).kernel_.engine.memory == "1MB"


def test_a_failed_save_leaves_the_old_file(saved):
    before = saved.read_bytes()
    with pytest.raises(qk.InputError, match="function cannot be saved"):
        qk.save(qk.QuantumSVC(lambda X, Y: X @ Y.T), saved)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


def test_a_newer_format_is_refused(saved):
    rewrite(saved, "model.json", lambda text: json.dumps(json.loads(text) | {"format_version": 99}))
    with pytest.raises(qk.InputError, match=r"format 99.*Upgrade"):
        qk.load(saved)


def test_foreign_classes_and_pickled_arrays_are_refused(saved):
    original, pickled = saved.read_bytes(), io.BytesIO()
    np.save(pickled, np.array([{}], dtype=object))
    for name, change in [
        ("model.json", lambda text: text.replace(b"QuantumSVC", b"Popen")),
        ("model.json", lambda text: text.replace(b'"support_"', b'"predict"')),
        ("0.npy", lambda _: pickled.getvalue()),
    ]:
        saved.write_bytes(original)
        rewrite(saved, name, change)
        with pytest.raises(qk.InputError, match="not a qkern model"):
            qk.load(saved)


def test_damaged_and_missing_files_are_named(saved):
    saved.write_bytes(saved.read_bytes()[:500])
    with pytest.raises(qk.InputError, match=r"model\.qkern: .* damaged"):
        qk.load(saved)
    with pytest.raises(qk.InputError, match=r"absent\.qkern: .*No such file"):
        qk.load(saved.with_name("absent.qkern"))
