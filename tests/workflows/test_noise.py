"""A plan and a cost estimate share one model of a device's noise."""

import numpy as np
import pytest
from qiskit_ibm_runtime.fake_provider import FakeFez

import qkern as qk
from qkern.devices.noise import Calibrated, Noise
from qkern.devices.rehearsal import noisy_sampler

FEZ = FakeFez()


def template(kernel, n_features):
    in_bases = isinstance(kernel, qk.ProjectedKernel)
    return qk.QiskitSampler(None, FEZ).template(kernel.program(n_features), in_bases=in_bases)


def test_a_cost_states_the_signal_that_a_plan_is_scored_with():
    kernel = qk.ProjectedKernel(qk.HamiltonianEvolution(trotter_steps=2))
    cost, noise = qk.estimate_cost(kernel, FEZ, shape=(9, 59)), Noise.of(template(kernel, 59))
    X = np.random.default_rng(0).normal(size=(2, 59)) / 10
    exact, noisy = (
        qk.ProjectedFeatures(kernel.set_params(engine=engine)).fit_transform(X)[:, 1:].ravel()
        for engine in ("auto", Calibrated(noise, 10**6, 0))
    )
    # A plan has its readout corrected.
    left = noisy @ exact / (exact @ exact) * noise.readout.mean()
    assert cost.subsystem_fidelity == pytest.approx(left, abs=0.005)


def test_a_plans_fidelity_is_near_aers():
    kernel, X = qk.FidelityKernel(qk.HamiltonianEvolution(0.25, 6)), np.ones((1, 3))
    on_chip = template(kernel, 3)
    aer = qk.QiskitSampler(noisy_sampler(on_chip), FEZ, shots=2000)
    measured, modelled = (
        kernel.set_params(engine=engine)(X, X + 1e-9)[0, 0]
        for engine in (aer, Calibrated(Noise.of(on_chip), 10**6, 0))
    )
    assert measured < 0.8
    assert modelled == pytest.approx(measured, abs=0.04)
