import copy
import pickle
import warnings
from inspect import signature
from zipfile import ZipFile

import pytest
from sklearn.base import clone

import qkern as qk
from qkern.circuits import assemble
from qkern.data.examples import Examples
from qkern.studies.conduct import Study
from qkern.studies.field.maps import chosen_parameters
from qkern.studies.options import Options

SCALED = [qk.IQP, qk.ZZ, qk.Angle, qk.Chebyshev, qk.Reuploading, qk.HamiltonianEvolution]


class Own(qk.IQP):
    def __init__(self, n_layers=2, bandwidth=1.0):
        super().__init__(bandwidth, n_layers)
        self.n_layers = n_layers


def test_a_map_remembers_what_it_was_given_in_every_copy():
    assigned = qk.IQP()
    assigned.reps = 3
    kernel = qk.FidelityKernel(qk.IQP()).set_params(feature_map__reps=2)
    for feature_map, expected in [
        (qk.IQP(), {}),
        (qk.IQP(1.0), {"bandwidth": 1.0}),
        (qk.ZZ(entanglement="full"), {"entanglement": "full"}),
        (qk.Reuploading(qubits=None), {}),
        (kernel.feature_map, {"reps": 2}),
        (assigned, {"reps": 3}),
        (Own(2), {"n_layers": 2}),
    ]:
        assert chosen_parameters(feature_map) == expected
        assert chosen_parameters(clone(feature_map)) == expected
        assert chosen_parameters(copy.deepcopy(feature_map)) == expected
    assert chosen_parameters(pickle.loads(pickle.dumps(qk.IQP(reps=2)))) == {"reps": 2}
    assert chosen_parameters(pickle.loads(pickle.dumps(qk.IQP()))) == {}


def test_a_study_keeps_a_default_that_was_given_and_searches_one_that_was_not():
    def bandwidths(template):
        examples = Examples.of(*qk.make_ad_hoc(40, random_state=0))
        studies = (Study(Options(feature_map=template, grid=g), examples) for g in (None, "quick"))
        fields = (study.contest.side("quantum")[0].families for study in studies)
        return [{family.feature_map.bandwidth for family in found} for found in fields]

    assert bandwidths(qk.IQP(bandwidth=1.0)) == [{1.0}, {1.0}]
    assert min(map(len, bandwidths(qk.IQP()))) > 1


def test_what_was_given_changes_neither_the_program_nor_the_file(tmp_path):
    maps, files = (qk.IQP(), qk.IQP(bandwidth=1.0)), []
    assert assemble(maps[0], None, 3) is assemble(maps[1], None, 3)
    for feature_map in maps:
        qk.save(qk.FidelityKernel(feature_map), tmp_path / "kernel.qkern")
        with ZipFile(tmp_path / "kernel.qkern") as archive:
            files.append(archive.read("model.json"))
    assert files[0] == files[1]


@pytest.mark.parametrize("kind", [*SCALED, qk.Amplitude, qk.Pauli, qk.Covariant, qk.EfficientSU2])
def test_a_width_by_name_is_refused_with_advice(kind):
    assert "args" not in signature(kind).parameters
    for name in "n_qubits", "num_qubits", "feature_dimension":
        with pytest.raises(qk.InputError, match=f"no parameter {name}.*columns in the data"):
            kind(**{name: 2})


def test_a_width_by_position_is_questioned_or_refused():
    for kind in [*SCALED, qk.Amplitude]:
        with pytest.warns(UserWarning, match="=2, and not the number of qubits") as caught:
            feature_map = kind(2)
        assert caught[0].filename == __file__
        with warnings.catch_warnings(action="error"):
            assert clone(feature_map).get_params() == kind(2.0).get_params()
    for kind in qk.Pauli, qk.Covariant:
        with pytest.raises(qk.InputError, match="does not set the number of qubits"):
            kind(2)
    with pytest.warns(UserWarning, match="sets reps=4, and not the number of qubits"):
        qk.RealAmplitudes(4)
    with pytest.raises(TypeError):
        qk.Covariant(0.5)
