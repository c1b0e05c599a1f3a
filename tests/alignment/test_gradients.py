import numpy as np
import pytest

import qkern as qk
from qkern.alignment.losses import SVCLoss, centred_alignment, target_alignment
from qkern.alignment.objective import Objective

LOSSES = {
    "svc": SVCLoss(3.0, np.array([1.0, 2.0, 0.5]), convex=True),
    "target": target_alignment,
    "centred": centred_alignment,
}
MAPS = [
    (qk.HamiltonianEvolution(0.8, 2), 3),
    (qk.IQP(0.5), 4),
    (qk.ZZ(0.3), 4),
    (qk.Covariant(), 8),
]
ANSAETZE = [
    qk.RealAmplitudes(),
    qk.EfficientSU2(),
    qk.GraphState([(0, 1), (1, 3)]),
    qk.Bandwidths(),
    qk.Bandwidths(qk.Interleaved(qk.RealAmplitudes(0))),
]
PROJECTIONS = [
    (1, "distance", 2.0),
    (2, "inner"),
    (3, "inner_normalized"),
    (4, "distance", 0.5, "sum"),
]


def assert_gradient(kernel, n_features, loss, rng, spread=1.0, batches=((0, 1, 2, 3, 4, 5, 6),)):
    batches = np.array(batches)
    X = spread * rng.normal(size=(batches.max() + 1, n_features))
    objective = Objective(kernel, X, np.arange(len(X)) % 3, loss)
    weights = rng.normal(size=len(kernel.weight_vector(n_features)))
    value, gradient = objective.value_and_gradient(batches, weights)
    shifts = 1e-5 * np.eye(len(weights))
    above, below = (objective.values(batches, weights + sign * shifts) for sign in (1, -1))
    assert value == pytest.approx(objective.values(batches, weights[None])[0])
    assert np.abs(gradient).max() > 1e-4
    np.testing.assert_allclose(gradient, (above - below) / 2e-5, rtol=1e-5, atol=1e-7)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("ansatz", ANSAETZE, ids=repr)
@pytest.mark.parametrize(("feature_map", "n_features"), MAPS, ids=repr)
def test_gradients_are_finite_differences(feature_map, n_features, ansatz, loss, rng):
    projected = [qk.ProjectedKernel(feature_map, *args, ansatz=ansatz) for args in PROJECTIONS]
    for kernel in qk.FidelityKernel(feature_map, ansatz), *projected:
        assert_gradient(kernel, n_features, LOSSES[loss], rng)


@pytest.mark.parametrize("kind", [qk.FidelityKernel, qk.ProjectedKernel])
@pytest.mark.parametrize("feature_map", [qk.IQP(), qk.HamiltonianEvolution(1.0, 2)], ids=repr)
@pytest.mark.parametrize(
    "ansatz", [qk.EfficientSU2(), qk.Bandwidths(qk.RealAmplitudes())], ids=repr
)
def test_gradients_past_one_tile(kind, feature_map, ansatz, rng):
    kernel = kind(feature_map, ansatz=ansatz)
    assert_gradient(kernel, 12, LOSSES["centred"], rng, spread=0.2, batches=[[0, 1, 2, 3]])


@pytest.mark.parametrize("kind", [qk.FidelityKernel, qk.ProjectedKernel])
@pytest.mark.parametrize("memory", ["4GB", "15KB"])
def test_gradients_over_several_sub_kernels_whole_and_in_blocks(kind, memory, rng):
    kernel = kind(
        qk.IQP(0.5), ansatz=qk.Bandwidths(qk.EfficientSU2()), engine=qk.Statevector(memory)
    )
    assert_gradient(kernel, 4, LOSSES["svc"], rng, batches=np.arange(33).reshape(3, 11))
