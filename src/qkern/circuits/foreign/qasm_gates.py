"""OpenQASM 3's standard gates and modifiers as Qiskit gates, with the specification's phases.

A gate's global phase matters here, because ``ctrl @`` turns it into a phase of the control qubit.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

from qiskit import QuantumCircuit
from qiskit.circuit import Gate, ParameterExpression
from qiskit.circuit.library import PhaseGate, get_standard_gate_name_mapping

_ALIASES = {"U": "u", "CX": "cx", "phase": "p", "cphase": "cp"}
_MOST_DIAGONALISED = 6  # qubits

#: The phase by which a gate of the specification is ahead of Qiskit's gate of that name.
_PHASES: dict[str, Callable[..., Any]] = {
    "U": lambda theta, phi, lam: theta / 2,
    "u3": lambda theta, phi, lam: -(phi + lam) / 2,
    "u2": lambda phi, lam: -(phi + lam) / 2,
}

#: The gates exp(i a G) of one angle a, each with the size of G's non-zero eigenvalues.
_ROTATIONS = {
    **dict.fromkeys(["global_phase", "p", "u1", "cp", "cu1"], 1.0),
    **dict.fromkeys(["rx", "ry", "rz", "crx", "cry", "crz", "rxx", "ryy", "rzz", "rzx"], 0.5),
}

_standard_gates = cache(get_standard_gate_name_mapping)


def standard_gate(name: str, angles: list[Any]) -> Gate:
    known = _standard_gates().get(_ALIASES.get(name, name))
    if not isinstance(known, Gate):
        raise ValueError(f"gate {name!r} is unknown.")
    check_angles(name, len(known.params), angles)
    if name == "cu":  # Qiskit loses the fourth angle when it inverts a controlled cu.
        body = QuantumCircuit(2, name="cu_")
        body.p(angles[3], 0)
        body.cu(*angles[:3], 0, 0, 1)
        return body.to_gate()
    gate = known.base_class(*angles)
    if name not in _PHASES:
        return gate
    body = QuantumCircuit(1, name=f"{name}_", global_phase=_PHASES[name](*angles))
    body.append(gate, [0])
    return body.to_gate()


def check_angles(name: str, count: int, angles: list[Any]) -> None:
    if count != len(angles):
        raise ValueError(f"gate {name!r} takes {count} angles, not {len(angles)}.")


def controlled(gate: Gate, count: int, on_zero: bool) -> Gate:
    """``ctrl(count) @ gate``, or ``negctrl`` where the controls act ``on_zero``."""
    if not (isinstance(count, int) and count > 0):
        raise ValueError(f"the number of controls must be a positive whole number, not {count}.")
    if gate.num_qubits:
        return gate.control(count, ctrl_state=0 if on_zero else None, annotated=False)
    # A global phase under one control is a phase gate on that control.
    (angle,) = gate.params
    turn = PhaseGate(angle)
    if on_zero:
        body = QuantumCircuit(1, name="negctrl_gphase", global_phase=angle)
        body.p(-angle, 0)
        turn = body.to_gate()
    return turn if count == 1 else controlled(turn, count - 1, on_zero)


def repetitions(gate: Gate, exponent: Any) -> int:
    """How many copies of a gate its `power` consists of."""
    return abs(int(exponent)) if _is_whole(exponent) and gate.name not in _ROTATIONS else 1


def power(gate: Gate, exponent: Any) -> Gate:
    """``pow(exponent) @ gate``. A fraction scales the phases of its eigenvalues in (-pi, pi]."""
    if gate.name in _ROTATIONS:
        (angle,), size = gate.params, _ROTATIONS[gate.name]
        principal = angle if _is_whole(exponent) else _wrapped(size * angle) / size
        return gate.base_class(exponent * principal)
    if _is_whole(exponent):
        body = QuantumCircuit(gate.num_qubits, name=f"{gate.name}_power")
        factor = gate.inverse() if exponent < 0 else gate
        for _ in range(repetitions(gate, exponent)):
            body.append(factor, body.qubits, copy=False)
        return body.to_gate()
    if gate.is_parameterized():
        raise ValueError(
            "a gate that depends on an input takes only whole powers, unless it is a standard "
            "rotation by one angle."
        )
    if gate.num_qubits > _MOST_DIAGONALISED:
        raise ValueError(f"a gate on over {_MOST_DIAGONALISED} qubits takes only whole powers.")
    return gate.power(exponent)


def _is_whole(number: Any) -> bool:
    return isinstance(number, int | float) and float(number).is_integer()


def _wrapped(phase: Any) -> Any:
    """The same phase between -pi and pi."""
    if isinstance(phase, ParameterExpression):
        return 2 * (phase / 2).tan().arctan()
    return math.pi - (math.pi - phase) % math.tau
