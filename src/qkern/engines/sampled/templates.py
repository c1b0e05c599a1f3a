"""The one circuit that a device runs for a program, with its angles left open.

Each angle is a plain parameter. Its expression is evaluated by NumPy for all rows at once, and
never reaches Qiskit.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from qkern.circuits import Program
from qkern.circuits.foreign.qiskit_export import as_circuit
from qkern.circuits.measurement import basis_change
from qkern.engines.sampled.layout import lay_out, measured_qubits
from qkern.engines.sampled.readout import calibration_circuit


@dataclass(frozen=True, eq=False)
class Template:
    """A transpiled circuit, in which copy k's qubit q is measured into bit ``k * n_qubits + q``."""

    circuit: Any
    n_qubits: int  # in each copy
    in_bases: bool  # measures a row in a basis, in place of comparing two rows
    backend: Any = field(repr=False)

    @staticmethod
    def of(
        program: Program,
        in_bases: bool,
        backend: Any,
        pass_manager: Any = None,
        copies: int | None = 1,
    ) -> Template:
        """A row's circuit, then another's inverse or a change of basis, then the measurement.

        It is transpiled last, since the inverse of a native circuit need not be native. Two-qubit
        rotations are spelled with CX, since a fractional RZZ only takes angles up to pi / 2.
        """
        from qiskit.circuit import ParameterVector

        second = basis_change(program.n_qubits) if in_bases else program
        count = len(_open_nodes(program))
        angles = list(ParameterVector("a", count + len(_open_nodes(second))))
        circuit, ending = _circuit(program, angles[:count]), _circuit(second, angles[count:])
        circuit.compose(ending if in_bases else ending.inverse(), inplace=True)
        circuit.measure_all()
        native = lay_out(circuit, backend, pass_manager, copies)
        return Template(native, program.n_qubits, in_bases, backend)

    @property
    def copies(self) -> int:
        return self.circuit.num_clbits // self.n_qubits

    @cached_property
    def measured(self) -> list[int]:
        """The device's qubit behind each classical bit."""
        return measured_qubits(self.circuit)

    @cached_property
    def duration(self) -> float:
        """The seconds that the circuit takes, or 0 if the backend does not time its gates."""
        from qiskit.exceptions import QiskitError

        try:
            return self.circuit.estimate_duration(self.backend.target) if self.backend else 0.0
        except QiskitError:
            return 0.0

    @cached_property
    def calibration(self) -> Any:
        """The circuit that shows how often the measured qubits are misread."""
        return calibration_circuit(self.measured, self.backend, self.circuit.num_qubits)

    def error(self, name: str, qubits: Sequence[int]) -> float:
        """The backend's calibrated error of a gate or a measurement, or 0 if it states none."""
        return getattr(self.backend.target[name].get(tuple(qubits)), "error", None) or 0.0

    def values(self, angles: np.ndarray) -> np.ndarray:
        """The circuit's parameters for each execution, from the angles of each row circuit.

        Copies that are left over in the last execution repeat the last row, and are not read.
        """
        places = _seats(len(angles), self.copies)
        executions = -(-len(angles) // self.copies)
        seated = np.tile(angles[-1], (executions * self.copies, 1))
        seated[places] = angles
        columns = np.array([angle.index for angle in self.circuit.parameters], dtype=int)
        return seated.reshape(executions, self.copies * angles.shape[1])[:, columns]


def in_order(results: list[list[bytes]], count: int) -> list[bytes]:
    """From a job's results for each execution and copy, to those of its ``count`` row circuits."""
    copies = len(results[0])
    if len(results) != (expected := -(-count // copies)):
        raise ValueError(f"It returned {len(results):,} results for {expected:,} circuits.")
    return [results[seat // copies][seat % copies] for seat in _seats(count, copies)]


def _seats(count: int, copies: int) -> np.ndarray:
    """Where each of a job's row circuits runs, as ``execution * copies + copy``.

    Each execution takes the next rows and deals them to the copies in a new random order. So any
    long run of rows is spread evenly over the regions, and no period in the labels can line up with
    them. The order depends on nothing else, so that a job can be read after a restart.
    """
    in_order = np.arange(-(-count // copies) * copies).reshape(-1, copies)
    return np.random.default_rng(0).permuted(in_order, axis=1).ravel()[:count]


def open_angles(program: Program, X: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each row, the angles that are not constant."""
    # Adding 0.0 turns -0.0 into 0.0.
    return program.graph.evaluate(X, weights)[_open_nodes(program)].T + 0.0


def _open_nodes(program: Program) -> list[int]:
    varies = program.varying_nodes
    return list(dict.fromkeys(gate.node for gate in program.instructions if varies[gate.node]))


def _circuit(program: Program, parameters: list[Any]) -> Any:
    angles: list[Any] = program.graph.constants()
    for node, parameter in zip(_open_nodes(program), parameters, strict=True):
        angles[node] = parameter
    return as_circuit(program, angles, by_cx=True)
