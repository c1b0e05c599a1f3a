"""What the statevector engine and the GPU engine must both get right."""

from itertools import combinations

import numpy as np
import pytest
import reference
from cards import needs_card
from hypothesis import given
from hypothesis import strategies as st
from qiskit.quantum_info import Pauli
from random_programs import random_case, random_paulis

import qkern as qk
from qkern.engines.statevector import subsystems

pytestmark = pytest.mark.parametrize(
    "kind", [qk.Statevector, pytest.param(qk.GPU, marks=needs_card)]
)


def amplitudes(embedding):
    states = embedding._simulate()
    if isinstance(states, np.ndarray):
        return states[:, 0] + 1j * states[:, 1]
    return states.get()


@given(st.integers(0, 2**31), st.integers(1, 6), st.integers(0, 40), st.booleans())
def test_random_programs_match_qiskit(kind, seed, n, depth, own_weights):
    embedding, states = random_case(kind(), seed, n, depth, 3, own_weights)
    np.testing.assert_allclose(
        embedding.overlaps(), reference.fidelities(states, states), atol=1e-10
    )
    sizes = list(range(1, n + 1))
    for size, found in zip(sizes, embedding.subsystem_overlaps(None, sizes), strict=True):
        expected = reference.projected(states, states, size, "inner", "sum", None)
        np.testing.assert_allclose(found, expected, atol=1e-10)
        np.testing.assert_allclose(embedding.purities(size), expected.diagonal(), atol=1e-10)


@pytest.mark.parametrize(("n", "rows"), [(2, 19), (9, 9), (11, 5), (12, 3), (13, 2), (14, 3)])
@pytest.mark.parametrize("own_weights", [False, True])
def test_programs_wider_than_a_tile_match_qiskit(kind, n, rows, own_weights, rng):
    embedding, states = random_case(kind(), n, n, 150, rows, own_weights)
    for vector, state in zip(amplitudes(embedding), states, strict=True):
        phase = np.vdot(state.data, vector)
        np.testing.assert_allclose(vector, phase / abs(phase) * state.data, atol=1e-10)
    paulis = random_paulis(rng, n)
    expected = [[state.expectation_value(Pauli(p)) for p in paulis] for state in states]
    np.testing.assert_allclose(embedding.expectations(paulis), np.real(expected), atol=1e-10)


@pytest.mark.parametrize("costs", [(0, 1), (1, 0)], ids=["paulis", "contraction"])
@pytest.mark.parametrize("memory", ["4GB", "20KB"])
def test_both_routes_agree_with_partial_trace_whole_and_in_blocks(kind, costs, memory, monkeypatch):
    monkeypatch.setattr(subsystems, "costs", lambda *_: costs)
    left, left_states = random_case(kind(memory), 1, 4, 40, 17, own_weights=True)
    right, right_states = random_case(kind(memory), 2, 4, 40, 12)
    for other, states in (None, left_states), (right, right_states):
        for size in 1, 2, 3, 4:
            expected = reference.projected(left_states, states, size, "inner", "sum", None)
            np.testing.assert_allclose(
                left.subsystem_overlaps(other, [size])[0], expected, atol=1e-10
            )


@pytest.mark.parametrize("size", [1, 2, 11])
def test_wide_subsystems_match_partial_trace(kind, size):
    embedding, states = random_case(kind(), 3, 12, 120, 2)
    if size == 11:  # a pure state's two parts have equal purities
        expected = reference.projected(states, states, 1, "inner", "sum", None).diagonal()
        np.testing.assert_allclose(embedding.purities(size), expected, atol=1e-10)
    else:
        tensors = [state.data.reshape([2] * 12) for state in states]
        expected = 0
        for kept in combinations(range(12), size):
            a, b = (np.moveaxis(t, kept, range(size)).reshape(2**size, -1) for t in tensors)
            expected += np.trace(a @ a.conj().T @ b @ b.conj().T).real
        assert embedding.subsystem_overlaps(None, [size])[0][0, 1] == pytest.approx(
            expected, abs=1e-10
        )
