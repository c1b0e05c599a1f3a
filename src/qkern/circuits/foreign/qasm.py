"""The unitary part of OpenQASM 3, from its reference parser's tree to a Qiskit circuit.

Qiskit's own reader binds a gate's arguments in alphabetical order, not as they are declared, and
takes no function of an input.
"""

import math
import operator
from collections import ChainMap
from collections.abc import Iterable, MutableMapping
from contextlib import redirect_stderr
from io import StringIO
from typing import Any

import numpy as np
import openqasm3
from openqasm3 import ast
from qiskit import QiskitError, QuantumCircuit
from qiskit.circuit import Parameter, ParameterExpression, Qubit
from qiskit.circuit.library import GlobalPhaseGate

from qkern.circuits.foreign import qasm_gates
from qkern.circuits.program import MOST_GATES
from qkern.errors import InputError

Scope = MutableMapping[str, Any]

_MOST_ITEMS = 20_000  # in a register or an array
_CONSTANTS = {
    **dict.fromkeys(["pi", "π"], math.pi),
    **dict.fromkeys(["tau", "τ"], math.tau),
    **dict.fromkeys(["euler", "ℇ"], math.e),
}
_INCLUDES = ("stdgates.inc", "qelib1.inc")
_FUNCTIONS = {"sin", "cos", "tan", "arcsin", "arccos", "arctan", "exp", "log", "abs", "sign"}
#: Qiskit writes these names, which the specification does not have.
_SPELLINGS = {"asin": "arcsin", "acos": "arccos", "atan": "arctan"}
_OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "%": operator.mod}
_REFUSED = {
    "QuantumMeasurement": "measure",
    "QuantumMeasurementStatement": "measure",
    "QuantumReset": "reset",
    "BranchingStatement": "if",
}


def read_qasm(text: str) -> tuple[QuantumCircuit, list[str]]:
    """The circuit, and the names of its inputs as they are declared."""
    try:
        with redirect_stderr(StringIO()) as complaints:
            statements = openqasm3.parse(text).statements if text.strip() else []
    except (openqasm3.parser.QASM3ParsingError, AttributeError) as error:
        cause = str(error) or complaints.getvalue().partition("\n")[0]
        raise InputError(f"this is not OpenQASM 3. {cause}".strip()) from error
    reader, circuit = _Reader(), QuantumCircuit()
    reader.run(statements, dict(_CONSTANTS), circuit)
    return circuit, reader.inputs


class _Reader:
    def __init__(self) -> None:
        self.inputs: list[str] = []
        self._definitions: dict[str, tuple[ast.QuantumGateDefinition, Scope]] = {}
        self._steps = 0

    def run(self, statements: Iterable[Any], scope: Scope, circuit: QuantumCircuit) -> None:
        self._step()
        for statement in statements:
            try:
                self._statement(statement, scope, circuit)
            except InputError, RecursionError:
                raise
            except (ArithmeticError, LookupError, QiskitError, TypeError, ValueError) as error:
                raise InputError(f"line {statement.span.start_line}: {error}") from error

    def _step(self, count: int = 1) -> None:
        self._steps += count
        if self._steps > MOST_GATES:
            raise InputError(f"it unfolds to over {MOST_GATES:,} steps, which is the limit.")

    def _statement(self, node: Any, scope: Scope, circuit: QuantumCircuit) -> None:
        self._step()
        match node:
            case ast.Include(filename=filename) if filename not in _INCLUDES:
                raise ValueError(f"qkern does not open {filename!r}. Copy its gates into the file.")
            case ast.Include() | ast.QuantumBarrier() | ast.DelayInstruction() | ast.Pragma():
                pass
            case ast.ClassicalDeclaration(type=ast.BitType(), init_expression=None):
                pass
            case ast.IODeclaration(
                io_identifier=ast.IOKeyword.input, identifier=ast.Identifier(name=name)
            ):
                sizes = getattr(node.type, "dimensions", None)
                if sizes and len(sizes) > 1:
                    raise ValueError("an input array may have only one dimension.")
                names = [f"{name}[{k}]" for k in range(_size(sizes[0], scope))] if sizes else [name]
                self.inputs += names
                scope[name] = list(map(Parameter, names)) if sizes else Parameter(name)
            case ast.QubitDeclaration():
                qubits = [Qubit() for _ in range(_size(node.size, scope) if node.size else 1)]
                circuit.add_bits(qubits)
                scope[node.qubit.name] = qubits if node.size else qubits[0]
            case ast.ConstantDeclaration() | ast.ClassicalDeclaration() if _is_expression(
                node.init_expression
            ):
                value = _value(node.init_expression, scope)
                is_whole = isinstance(node.type, ast.IntType | ast.UintType)
                scope[node.identifier.name] = int(value) if is_whole else 1.0 * value
            case ast.QuantumGateDefinition():
                self._definitions[node.name.name] = node, scope
            case ast.ForInLoop():
                for value in _value(node.set_declaration, scope):
                    self.run(node.block, ChainMap({node.identifier.name: value}, scope), circuit)
            case ast.Box():
                self.run(node.body, ChainMap({}, scope), circuit)
            case ast.QuantumGate() | ast.QuantumPhase():
                gate, targets = self._gate(node, scope), [_value(q, scope) for q in node.qubits]
                if isinstance(node, ast.QuantumPhase):  # It may name qubits after its controls.
                    targets = targets[: gate.num_qubits]
                if gate.num_qubits:
                    circuit.append(gate, targets, copy=False)  # broadcasts over registers
                else:
                    circuit.global_phase += gate.params[0]
            case _:
                kind = type(getattr(node, "init_expression", None) or node).__name__
                if kind in _REFUSED:
                    raise ValueError(
                        f"a feature map must be unitary, and this has a {_REFUSED[kind]!r}."
                    )
                raise ValueError(
                    f"qkern cannot read {openqasm3.dumps(node).strip().splitlines()[0]}"
                )

    def _gate(self, node: ast.QuantumGate | ast.QuantumPhase, scope: Scope) -> Any:
        start = self._steps
        gate = self._unmodified(node, scope)
        for modifier in reversed(node.modifiers):
            amount = 1 if modifier.argument is None else _value(modifier.argument, scope)
            match modifier.modifier.name:
                case "ctrl" | "negctrl" as kind:
                    self._step(int(amount))
                    gate = qasm_gates.controlled(gate, amount, on_zero=kind == "negctrl")
                case "inv":
                    gate = gate.inverse()
                case "pow":
                    self._step((1 + self._steps - start) * qasm_gates.repetitions(gate, amount))
                    gate = qasm_gates.power(gate, amount)
                case unknown:
                    raise ValueError(f"the modifier {unknown!r} is unknown.")
        return gate

    def _unmodified(self, node: ast.QuantumGate | ast.QuantumPhase, scope: Scope) -> Any:
        if isinstance(node, ast.QuantumPhase):
            return GlobalPhaseGate(_value(node.argument, scope))
        name, angles = node.name.name, [_value(argument, scope) for argument in node.arguments]
        if name not in self._definitions:
            return qasm_gates.standard_gate(name, angles)
        definition, outer = self._definitions[name]
        qasm_gates.check_angles(name, len(definition.arguments), angles)
        body = QuantumCircuit(len(definition.qubits), name=f"{name}_")
        names = (each.name for each in [*definition.arguments, *definition.qubits])
        own = dict(zip(names, [*(1.0 * angle for angle in angles), *body.qubits], strict=True))
        self.run(definition.body, ChainMap(own, outer), body)
        return body.to_gate()


def _is_expression(node: Any) -> bool:
    return isinstance(node, ast.Expression)


def _size(node: Any, scope: Scope) -> int:
    if not 0 < (size := operator.index(_value(node, scope))) <= _MOST_ITEMS:
        raise ValueError(f"a size must be from 1 to {_MOST_ITEMS:,}, not {size}.")
    return size


def _value(node: Any, scope: Scope) -> Any:
    match node:
        case ast.IntegerLiteral() | ast.FloatLiteral():
            return node.value
        case ast.Identifier(name=name):
            if name not in scope:
                raise ValueError(f"{name} is not declared.")
            return scope[name]
        case (
            ast.IndexedIdentifier(name=items, indices=[[index]])
            | ast.IndexExpression(collection=items, index=[index])
        ):
            return _indexed(_value(items, scope), index, scope)
        case ast.RangeDefinition():
            return _range(node, scope)
        case ast.DiscreteSet():
            return [_value(item, scope) for item in node.values]
        case ast.Cast(type=ast.FloatType()):
            return 1.0 * _value(node.argument, scope)
        case ast.UnaryExpression() if node.op.name == "-":
            return -_value(node.expression, scope)
        case ast.BinaryExpression():
            return _binary(node.op.name, _value(node.lhs, scope), _value(node.rhs, scope))
        case ast.FunctionCall(name=ast.Identifier(name=name), arguments=[argument]):
            value, function = _value(argument, scope), _SPELLINGS.get(name, name)
            if function == "conj":  # Qiskit writes this, though every angle is real.
                return value
            if function == "sqrt":
                return value**0.5
            if function in _FUNCTIONS and isinstance(value, int | float):
                with np.errstate(all="raise", under="ignore"):
                    return float(getattr(np, function)(float(value)))
            if function in _FUNCTIONS and isinstance(value, ParameterExpression):
                return getattr(value, function)()
    raise ValueError(f"qkern cannot read {openqasm3.dumps(node).strip()}.")


def _indexed(items: list[Any], index: Any, scope: Scope) -> Any:
    is_range = isinstance(index, ast.RangeDefinition)
    chosen = _range(index, scope, len(items)) if is_range else _value(index, scope)
    if isinstance(chosen, int):
        return items[chosen]
    if not chosen:
        raise ValueError("the range of an index is empty.")
    return [items[position] for position in chosen]


def _range(node: ast.RangeDefinition, scope: Scope, length: int = 0) -> range:
    """Both ends are included. In an index, a negative end counts back from the ``length``."""
    if node.start is None or node.end is None:
        raise ValueError("a range must give both of its ends.")
    start, end = _value(node.start, scope), _value(node.end, scope)
    start, end = (bound + length if -length <= bound < 0 else bound for bound in (start, end))
    step = 1 if node.step is None else _value(node.step, scope)
    return range(start, end + (1 if step > 0 else -1), step)


def _binary(symbol: str, a: Any, b: Any) -> Any:
    if any(isinstance(side, list | range) for side in (a, b)):
        raise ValueError("an array must be indexed before it is computed with.")
    are_whole = isinstance(a, int) and isinstance(b, int)
    if symbol == "/":
        if are_whole and a % b:  # OpenQASM would round it, which nobody means in an angle.
            raise ValueError(
                f"{a}/{b} divides whole numbers, and would be rounded. Write {a}.0/{b}."
            )
        return a // b if are_whole else a / b
    if symbol == "**":
        return int(float(a) ** b) if are_whole and b >= 0 else (1.0 * a) ** b
    if symbol not in _OPERATORS or (symbol == "%" and not are_whole):
        raise ValueError(f"qkern cannot read the operator {symbol} here.")
    result = _OPERATORS[symbol](a, b)
    return float(result) if are_whole and abs(result) > 2**63 else result
