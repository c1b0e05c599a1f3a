import numpy as np
import pytest

import qkern as qk
from qkern.datasets.synthetic import _ScrambledZZ


@pytest.mark.parametrize("n", [1, 2, 3])
def test_the_zz_kernel_separates_ad_hoc_data(n):
    X, y = qk.make_ad_hoc(400, n, random_state=1)
    assert X.shape == (400, n)
    assert 0 < X.min() < X.max() <= 2 * np.pi
    assert y[:96].sum() == 0
    model = qk.QuantumSVC(qk.FidelityKernel(qk.ZZ()), C=1e4).fit(X[:350], y[:350])
    assert model.score(X[:350], y[:350]) == 1
    assert model.score(X[350:], y[350:]) > 0.9


def test_wide_ad_hoc_data_are_balanced_and_seeded():
    X, y = qk.make_ad_hoc(21, 12, random_state=0)
    assert (X.shape, y.sum()) == ((21, 12), -1)
    np.testing.assert_array_equal(qk.make_ad_hoc(21, 12, random_state=0)[0], X)


@pytest.mark.parametrize("n", [2, 5])
def test_the_random_circuit_has_haars_spread_of_parities(n):
    kernels = (qk.FidelityKernel(_ScrambledZZ(seed)) for seed in range(150))
    parities = [kernel.embed(np.ones((1, n))).expectations(["Z" * n]) for kernel in kernels]
    assert np.mean(np.square(parities)) == pytest.approx(1 / (2**n + 1), rel=0.3)


def test_an_unreachable_gap_is_named():
    with pytest.raises(qk.InputError, match=r"gap of 0\.9"):
        qk.make_ad_hoc(10, 6, gap=0.9, random_state=0)


def test_cosets_are_stabilisers_plus_an_offset():
    edges = [(0, 1), (1, 2), (2, 3), (3, 4), (4, 0)]
    X, y = qk.make_cosets(edges, 40, noise=0, random_state=0)
    kernel = qk.FidelityKernel(qk.Covariant(), qk.GraphState(edges), np.full(5, np.pi / 2))
    assert qk.QuantumSVC(kernel).fit(X[:30], y[:30]).score(X[30:], y[30:]) == 1
    angles = X - np.outer(y, (X[0] + np.pi / 4) % (np.pi / 2) - np.pi / 4) * y[0]
    bits = np.rint(angles / (-np.pi / 2)).astype(int)
    np.testing.assert_allclose(angles, -np.pi / 2 * bits, atol=1e-12)
    b = bits[:, 0::2]
    np.testing.assert_array_equal(bits[:, 1::2], np.roll(b, 1, axis=1) ^ np.roll(b, -1, axis=1))
