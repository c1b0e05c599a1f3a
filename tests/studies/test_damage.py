"""Damage to a study's folder is noticed."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import qkern as qk
from qkern.studies.results.folder import StudyFolder

pytestmark = pytest.mark.usefixtures("_lean_studies")


def study(out):
    X, y = qk.make_ad_hoc(random_state=0)
    return qk.study(X, y, grid={"time": 0.25, "C": 1}, protocol="paper", out=out, progress=False)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return study(tmp_path_factory.mktemp("study")).folder


@pytest.fixture
def folder(original, tmp_path):
    return Path(shutil.copytree(original, tmp_path / "copy"))


def flipped(content, position):
    return content[:position] + bytes([content[position] ^ 1]) + content[position + 1 :]


@pytest.mark.parametrize("name", ["trials.parquet", "classical_trials.parquet"])
def test_every_flipped_bit_of_a_table_is_noticed(name, folder, rng):
    sound = (folder / name).read_bytes()
    for position in rng.choice(len(sound), 41):
        (folder / name).write_bytes(flipped(sound, position))
        with pytest.raises(qk.InputError, match=f"is damaged.*Its {name} has changed"):
            qk.load_study(folder)


def test_a_changed_score_is_noticed_and_the_advice_mends_it(folder):
    summary, expected = folder / "summary.json", qk.load_study(folder).summary
    text = summary.read_bytes()
    summary.write_bytes(flipped(text, text.index(b'"quantum_score": ') + 19))
    with pytest.raises(qk.InputError, match=r"Delete its summary\.json"):
        study(folder)
    summary.unlink()
    assert study(folder).summary == expected


def test_other_line_ends_are_no_damage(folder):
    summary, expected = folder / "summary.json", qk.load_study(folder).summary
    summary.write_bytes(summary.read_bytes().replace(b"\n", b"\r\n"))
    assert qk.load_study(folder).summary == expected


def test_an_unreadable_table_in_a_folder_without_checksums_is_named(folder):
    (folder / "checksums.json").unlink()
    sound = (folder / "trials.parquet").read_bytes()
    (folder / "trials.parquet").write_bytes(sound[:4] + b"\xff" * 100 + sound[104:])
    with pytest.raises(qk.InputError, match=r"is damaged.*trials\.parquet cannot be read"):
        qk.load_study(folder)


@pytest.mark.parametrize(
    "harm", [lambda content: flipped(content, len(content) - 3), lambda content: b""]
)
def test_a_damaged_result_of_a_task_is_not_resumed_from(harm, tmp_path):
    folder = StudyFolder(tmp_path)
    folder.keep("own", "0", np.ones(4))
    (file,) = tmp_path.glob("**/*.npy")
    folder.keep("own", "1", np.arange(4))
    file.write_bytes(harm(file.read_bytes()))
    assert {key: kept.tolist() for key, kept in folder.finished("own").items()} == {
        "1": [0, 1, 2, 3]
    }
