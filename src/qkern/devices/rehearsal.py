"""Aer with a device's noise, for rehearsing what the device is to run."""

from typing import Any

from qkern.engines.sampled.templates import Template
from qkern.extras import needing


def noisy_sampler(template: Template) -> Any:
    """Aer's sampler under the backend's noise model, cut down to the qubits that are in use.

    Aer goes through the whole noise model for every circuit, which on a large chip can double the
    time of a small circuit.
    """
    with needing("qiskit", "Running a plan"):
        from qiskit_aer.noise import NoiseModel
        from qiskit_aer.noise.device import basic_device_gate_errors, basic_device_readout_errors
        from qiskit_aer.primitives import SamplerV2

    circuit, target = template.circuit, template.backend.target
    steps = [step for step in circuit.data if step.name != "barrier"]
    used = {circuit.find_bit(qubit).index for step in steps for qubit in step.qubits}
    noise = NoiseModel(basis_gates=list(target.operation_names))
    for name, qubits, error in basic_device_gate_errors(target=target):
        if used.issuperset(qubits):
            noise.add_quantum_error(error, name, qubits)
    for qubits, error in basic_device_readout_errors(target=target):
        if used.issuperset(qubits):
            noise.add_readout_error(error, qubits)
    return SamplerV2(seed=0, options={"backend_options": {"noise_model": noise}})
