import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import reference
from random_programs import random_case

import qkern as qk
from qkern.circuits import assemble

NO_WEIGHTS = np.zeros(0)


def test_many_rows_match_a_plain_matrix_product(rng):
    program, X = assemble(qk.IQP(0.4), None, 3), rng.normal(size=(1700, 3))
    whole, part = (qk.Statevector().embed(program, rows, NO_WEIGHTS) for rows in (X, X[:801]))
    vectors = whole._states[:, 0] + 1j * whole._states[:, 1]
    expected, gram = np.abs(vectors.conj() @ vectors.T) ** 2, whole.overlaps()
    np.testing.assert_allclose(gram, expected, atol=1e-12)
    np.testing.assert_array_equal(gram, gram.T)
    np.testing.assert_allclose(part.overlaps(whole), expected[:801], atol=1e-12)


@pytest.mark.parametrize("kind", [qk.FidelityKernel, qk.ProjectedKernel])
def test_states_stay_within_the_memory_budget(kind, rng):
    X = rng.normal(size=(120, 14))  # 31 MB of states
    expected = kind(qk.IQP(0.1))(X), kind(qk.IQP(0.1))(X[:50], X)
    kernel = kind(qk.IQP(0.1), engine=qk.Statevector(memory="12MB"))
    tracemalloc.start()
    found = kernel(X), kernel(X[:50], X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 12e6 + 1e6  # the budget is for states, and results and tiles come on top
    for a, b in zip(found, expected, strict=True):
        np.testing.assert_allclose(a, b, atol=1e-12)


@pytest.mark.parametrize("memory", ["4GB", "20KB"])
def test_a_mixture_is_the_plain_sum_of_fidelities(memory, rng):
    engine = qk.Statevector(memory)
    first, first_states = random_case(engine, 1, 3, 40, 11, own_weights=True)
    more, more_states = random_case(engine, 2, 3, 40, 6)
    new, new_states = random_case(engine, 3, 3, 40, 7)
    coef = rng.normal(size=17)
    fidelities = reference.fidelities(new_states, first_states + more_states)
    mixture = first.mixture(coef[:11])
    np.testing.assert_allclose(mixture.overlaps(new), fidelities[:, :11] @ coef[:11], atol=1e-10)
    mixture.add(more, coef[11:])
    np.testing.assert_allclose(mixture.overlaps(new), fidelities @ coef, atol=1e-10)


def test_a_mixture_is_offered_only_where_it_pays_and_fits(rng):
    program, X = assemble(qk.IQP(0.1), None, 9), rng.normal(size=(2000, 9))  # 16 MB of states

    def mixture(rows, memory):
        return qk.Statevector(memory).embed(program, X[:rows], NO_WEIGHTS).mixture(np.ones(rows))

    assert mixture(511, "4GB") is None
    assert mixture(512, "4GB") is not None
    assert mixture(2000, "8MB") is None
    tracemalloc.start()
    found = mixture(2000, "8.4MB")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found is not None
    assert peak < 8.4e6


def test_concurrent_callers_get_their_own_answers(rng):
    tables, kernel = rng.normal(size=(8, 40, 12)), qk.ProjectedKernel(qk.ZZ(0.2), 2)
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(kernel, tables))
    np.testing.assert_allclose(found, [kernel(X) for X in tables], atol=1e-12)


def test_impossible_work_is_refused_before_it_starts():
    with pytest.raises(qk.InputError, match=r"5000 qubits do not fit .* 4GB, which holds 25"):
        qk.FidelityKernel(qk.IQP(), engine="statevector")(np.zeros((2, 5000)))
    with pytest.raises(qk.InputError, match="all pairs of 5,000 qubits is over the limit"):
        qk.FidelityKernel(qk.IQP())(np.zeros((2, 5000)))
    with pytest.raises(qk.InputError, match="subsystems of 11 among 22 qubits"):
        qk.ProjectedKernel(qk.IQP(), 11)(np.zeros((100, 22)))
    with pytest.raises(qk.InputError, match="Gram matrix of 3,000,000 x 3,000,000 needs"):
        qk.FidelityKernel(qk.IQP())(np.zeros((3_000_000, 1)))
    with pytest.raises(qk.InputError, match="memory must be a size"):
        qk.FidelityKernel(qk.IQP(), engine=qk.Statevector("lots"))([[0.0]])
    with pytest.raises(qk.InputError, match="'XQ' is not a string of 2"):
        qk.FidelityKernel(qk.IQP()).embed(np.zeros((1, 2))).expectations(["XQ"])
