"""A study knows what it tried, and says what it did not."""

import numpy as np
import pandas as pd
import pytest
from devices import line
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import BaseCrossValidator
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC

import qkern as qk
from qkern.data.examples import Examples
from qkern.devices.planned_study import Budget, PlannedStudy
from qkern.studies.conduct import Study
from qkern.studies.options import Options

pytestmark = pytest.mark.usefixtures("_no_side_figures")


def field(X, y=None, **options):
    y = np.arange(len(X)) % 2 if y is None else y
    return Study(Options(**options), Examples.of(X, y)).contest.field


def gaussian(rows, columns):
    return np.random.default_rng(0).normal(size=(rows, columns))


def left_out(found):
    return [entry.name for entry in found.omitted]


def test_more_rows_do_not_prune_the_kernel_that_wins():
    X = gaussian(2000, 10)
    planted = qk.FidelityKernel(qk.ZZ(bandwidth=0.125))
    sampled, whole = (field(X, cv=3, max_rows=most) for most in (1000, None))
    assert [c.entry for c in sampled.candidates] == [c.entry for c in whole.candidates]
    assert sampled.omitted == whole.omitted
    (zz,) = (c for c in whole.candidates if c.name == "ZZ map, all 10 features")
    wanted = "bandwidth == 0.125 and reps == 2 and subsystem_size == 10 and basis == 'inner'"
    kernel, _ = zz.quantum_kernel(zz.settings.query(wanted).index[0])
    np.testing.assert_allclose(kernel(X[:5]), planted(X[:5]), atol=1e-12)


@pytest.mark.parametrize(
    "options",
    [{"effort": "thorough"}, {"grid": "quick"}, {"quantum": {"zz": qk.FidelityKernel(qk.ZZ())}}],
    ids=lambda options: next(iter(options)),
)
def test_no_kind_of_field_depends_on_the_rows(options):
    few, many = (
        field(gaussian(rows, 14), max_rows=None, n_features="auto", cv=2, **options)
        for rows in (50, 3000)
    )
    assert [c.entry for c in few.candidates] == [c.entry for c in many.candidates]
    assert few.omitted == many.omitted


@pytest.mark.parametrize("largest", [6.29, 50.0])
def test_one_value_past_a_turn_does_not_change_the_verdict(largest):
    X, y = qk.make_ad_hoc(200, random_state=0)
    X[X.max() == X] = largest
    result = qk.study(X, y, feature_map="zz", repeats=1)
    assert (result.verdict, result.summary.recommended["scaling"]) == ("quantum_better", "as given")
    assert result.summary.quantum_score > 0.98
    assert result.omitted.empty
    assert "does not cover" not in str(result)


@pytest.mark.parametrize("width", [9, 12, 13, 16, 17, 40])
def test_no_width_is_a_cliff_and_every_kernel_is_tried_or_listed(width):
    """The work is counted from the circuits, and not by the estimate that prunes the field."""
    found = field(gaussian(60, width), n_features=None)
    tried = set()
    for candidate in (c for c in found.candidates if c.side == "quantum"):
        for family in candidate.families:
            gates, n_qubits = family.program.instructions, family.program.n_qubits
            pairs = [gate.qubits for gate in gates if len(gate.qubits) == 2]
            is_shallow = pairs == [(qubit, qubit + 1) for qubit in range(n_qubits - 1)]
            # One layer along a chain needs no statevector. Other circuits touch all its amplitudes.
            assert is_shallow or len(pairs) * 2**n_qubits < 3e6
            tried |= {
                (candidate.method, is_shallow, outer.subsystem_size == n_qubits)
                for outer in family.outers
            }
    for method, title, shallow, deep in [
        ("hamiltonian", "Hamiltonian", "trotter_steps=1", "trotter_steps=9"),
        ("iqp", "IQP", "reps=1 and entanglement=linear", "reps=2 and entanglement=full"),
        ("zz", "ZZ", "reps=1 and entanglement=linear", "reps=2 and entanglement=full"),
    ]:
        for is_shallow, depth in (True, shallow), (False, deep):
            name = f"{title} map, all {width} features, at {depth}"
            on_qubits, on_states = ((method, is_shallow, whole) in tried for whole in (False, True))
            assert on_qubits != (name in left_out(found))
            assert (on_qubits and not on_states) == (f"{name}, on whole states" in left_out(found))


@pytest.mark.usefixtures("_lean_studies")
def test_what_was_left_out_is_stored_printed_and_in_the_report(tmp_path):
    table = pd.DataFrame(gaussian(40, 17)).add_prefix("x").assign(x3=np.arange(40) * 7 % 31)
    result = qk.study(table, np.arange(40) % 2, feature_map=qk.IQP(0.1), cv=2, out=tmp_path)
    deep = "IQP map, all 17 features, at reps=2 and entanglement=full"
    reasons = result.omitted.set_index("name")["reason"]
    assert list(result.omitted) == ["name", "reason"]
    assert set(reasons.index) == {deep, "circuits on unscaled features"}
    assert "too long" in reasons[deep]
    assert "'x3'" in reasons["circuits on unscaled features"]
    assert {entry.name for entry in result.summary.tried} == set(result.leaderboard["name"])
    assert all(entry.digest for entry in result.summary.tried)
    pd.testing.assert_frame_equal(qk.load_study(tmp_path).omitted, result.omitted)
    text = " ".join(str(result).split())
    assert deep in text
    assert "does not cover" in text
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert deep in page.partition('id="omitted"')[2].partition("</section>")[0]


@pytest.mark.parametrize(
    ("width", "options", "name"),
    [
        (8, {"feature_map": [qk.Covariant(), "zz"]}, "Covariant map, 5 features"),
        (18, {"grid": "quick", "n_features": None}, "all 18 features, at trotter_steps=9"),
        (18, {"quantum": {"mine": qk.FidelityKernel(qk.ZZ())}}, "mine, all 18 features"),
        (12, {"effort": "thorough"}, "trained bandwidths on whole states, all 12 features"),
        (2, {"effort": "thorough", "feature_map": qk.Covariant()}, "trained mixture"),
        (2, {"grid": "quick"}, "unscaled features"),
    ],
)
def test_every_kind_of_omission_is_recorded(width, options, name):
    assert any(name in found for found in left_out(field(gaussian(60, width), **options)))


def test_a_plan_records_what_the_chip_rules_out():
    options = Options(feature_map=qk.IQP(0.25), cv=2)
    examples = Examples.of(gaussian(60, 6), np.arange(60) % 2)
    found = PlannedStudy(options, examples, Budget(line(5), 1.0)).contest.field
    assert {
        "IQP map, all 6 features, on the device",
        "IQP map, 5 features, on the device, at reps=2 and entanglement=full",
        "IQP map, 5 features, on the device, at reps=1 and entanglement=linear, with 128 landmarks",
    } <= set(left_out(found))


@pytest.mark.parametrize(
    "model",
    [
        (qk.ProjectedKernel(qk.ZZ()), {"basis": ["inner", "distance"]}),
        (qk.ProjectedKernel(qk.ZZ()), {"basis": ["inner", "distance"], "gamma": [1, 3]}),
        (qk.QuantumSVC(qk.FidelityKernel(qk.ZZ())), {"C": [1, 3]}),
    ],
    ids=["basis", "basis and gamma", "only C"],
)
def test_a_model_of_your_own_gets_a_report_whatever_its_axes_are_called(model, tmp_path):
    result = qk.study(*qk.make_ad_hoc(60, random_state=0), quantum={"m": model}, cv=2, out=tmp_path)
    assert result.summary.role == "own"
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "figure-marginals" in page
    assert "Egginger" not in page


def test_a_map_gets_its_report_beside_a_model_with_words_on_its_axes(tmp_path):
    grids = [{"gamma": ["scale", 0.1]}, {"kernel": ["linear"], "C": [2]}]
    X, y = qk.make_ad_hoc(60, random_state=0)
    result = qk.study(X, y, feature_map="zz", quantum={"m": (SVC(), grids)}, cv=2, out=tmp_path)
    assert result.summary.grid["m"] == {"gamma": ["0.1", "scale"], "C": [2], "kernel": ["linear"]}
    assert "figure-plateau" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_an_axis_cannot_take_a_column_of_the_trials():
    model = Pipeline([("stage", SVC())]), {"stage": [SVC(), SVC(C=2)]}
    with pytest.raises(qk.InputError, match="column 'stage' of their own"):
        field(gaussian(60, 2), classical={"mine": model})


@pytest.mark.usefixtures("_lean_studies")
def test_a_name_that_qkern_also_uses_means_nothing():
    def accuracy(model, X, y):
        return 100 * np.mean(model.predict(X) == y)

    X, y = qk.make_ad_hoc(60, random_state=0)
    result = qk.study(
        X, y, quantum={"zz": rbf_kernel}, classical={"lengths": rbf_kernel}, metric=accuracy, cv=2
    )
    assert f"quantum side scored {result.summary.quantum_score:.4g} " in " ".join(
        str(result).split()
    )
    assert 'effort="thorough"' in str(result)


def test_a_splitter_gets_the_groups_whatever_its_name():
    class BySite(BaseCrossValidator):
        def get_n_splits(self, X=None, y=None, groups=None):
            return 2

        def _iter_test_masks(self, X=None, y=None, groups=None):
            yield from (groups < 10, groups >= 10)

    examples = Examples.of(gaussian(80, 2), np.arange(80) % 2, np.arange(80) // 4)
    finals = Study(Options(feature_map="zz", cv=BySite()), examples).contest.protocol.finals
    assert finals.outer_fit(finals.folds[0]).new_rows.tolist() == list(range(40))
