"""Samplers that keep a record, for tests of what reaches a device."""

import numpy as np
from qiskit.primitives.containers.sampler_pub import SamplerPub
from qiskit_aer.primitives import SamplerV2


class Recording:
    def __init__(self, sampler=None):
        self.sampler, self.pubs, self.events = sampler or SamplerV2(seed=0), [], []

    def run(self, pubs, *, shots=None):
        self.pubs += [SamplerPub.coerce(pub, shots) for pub in pubs]
        self.events.append("submit")
        job = self.sampler.run(pubs, shots=shots)
        result = job.result
        job.result = lambda: (self.events.append("wait"), result())[1]
        return job

    @property
    def circuits(self):
        return int(np.sum([pub.size for pub in self.pubs]))

    def __deepcopy__(self, memo):
        raise RecursionError("a runtime sampler cannot be copied")


def assert_native(circuit, backend):
    for step in circuit.data:
        qubits = tuple(circuit.find_bit(qubit).index for qubit in step.qubits)
        assert step.name == "barrier" or backend.target.instruction_supported(step.name, qubits)
