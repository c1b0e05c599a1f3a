"""The one circuit that a device runs for a program, with its angles left open.

Each angle is a plain parameter. Its expression is evaluated by NumPy for all rows at once, and
never reaches Qiskit.
"""

from dataclasses import dataclass
from math import prod
from typing import Any, NamedTuple

import numpy as np

from qkern.circuits import Program
from qkern.circuits.foreign.qiskit_export import as_circuit
from qkern.circuits.measurement import basis_change
from qkern.errors import InputError


class Footprint(NamedTuple):
    two_qubit_gates: int
    depth: int
    fidelity: float  # the chance that no gate and no measurement errs


@dataclass(frozen=True)
class Template:
    circuit: Any
    columns: np.ndarray  # of two rows of `open_angles` side by side, for each parameter

    @staticmethod
    def of(program: Program, in_bases: bool, backend: Any, pass_manager: Any = None) -> "Template":
        """A row's circuit, then another's inverse or a change of basis, then the measurement.

        It is transpiled last, since the inverse of a native circuit need not be native. Two-qubit
        rotations are spelled with CX, since a fractional RZZ only takes angles up to pi / 2.
        """
        from qiskit import generate_preset_pass_manager
        from qiskit.circuit import ParameterVector

        second = basis_change(program.n_qubits) if in_bases else program
        count = len(_open_nodes(program))
        angles = list(ParameterVector("a", count + len(_open_nodes(second))))
        circuit, ending = _circuit(program, angles[:count]), _circuit(second, angles[count:])
        circuit.compose(ending if in_bases else ending.inverse(), inplace=True)
        circuit.measure_all()
        if pass_manager is None and backend is not None:
            pass_manager = generate_preset_pass_manager(backend=backend, seed_transpiler=0)
        if pass_manager is not None:
            circuit = pass_manager.run(circuit)
        return Template(circuit, np.array([angle.index for angle in circuit.parameters], dtype=int))

    def footprint(self, backend: Any) -> Footprint:
        steps = [step for step in self.circuit.data if step.name != "barrier"]
        survivals = []
        for step in steps:
            qubits = tuple(self.circuit.find_bit(qubit).index for qubit in step.qubits)
            calibration = backend.target[step.name].get(qubits)
            survivals.append(1 - (getattr(calibration, "error", None) or 0.0))
        pairs = sum(len(step.qubits) == 2 for step in steps)
        return Footprint(pairs, self.circuit.depth(), prod(survivals))


def check_fits(n_qubits: int, backend: Any) -> None:
    if backend is not None and n_qubits > (backend.num_qubits or n_qubits):
        raise InputError(
            f"The circuit has {n_qubits} qubits, and {backend.name} {backend.num_qubits}."
        )


def open_angles(program: Program, X: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each row, the angles that are not constant."""
    return program.graph.evaluate(X, weights)[_open_nodes(program)].T + 0.0  # so -0.0 is 0.0


def _open_nodes(program: Program) -> list[int]:
    varies = program.graph.depends_on("feature", "weight")
    return list(dict.fromkeys(gate.node for gate in program.instructions if varies[gate.node]))


def _circuit(program: Program, parameters: list[Any]) -> Any:
    angles: list[Any] = program.graph.constants()
    for node, parameter in zip(_open_nodes(program), parameters, strict=True):
        angles[node] = parameter
    return as_circuit(program, angles, by_cx=True)
