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

import openqasm3
from openqasm3 import ast
from qiskit import QiskitError, QuantumCircuit
from qiskit.circuit import Parameter, Qubit
from qiskit.circuit.library import get_standard_gate_name_mapping

from qkern.circuits.program import MOST_GATES
from qkern.errors import InputError

Scope = MutableMapping[str, Any]

_MOST_ITEMS = 20_000  # of a register or an array
_CONSTANTS = {"pi": math.pi, "π": math.pi, "tau": math.tau, "τ": math.tau, "euler": math.e}
_ALIASES = {"U": "u", "CX": "cx", "phase": "p", "cphase": "cp"}
_FUNCTIONS = {"sin", "cos", "tan", "arcsin", "arccos", "arctan", "exp", "log"}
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
        self._standard, self._steps = get_standard_gate_name_mapping(), 0

    def run(self, statements: Iterable[Any], scope: Scope, circuit: QuantumCircuit) -> None:
        self._step()
        for statement in statements:
            try:
                self._statement(statement, scope, circuit)
            except (InputError, RecursionError):
                raise
            except (ArithmeticError, LookupError, QiskitError, TypeError, ValueError) as error:
                raise InputError(f"line {statement.span.start_line}: {error}") from error

    def _step(self) -> None:
        self._steps += 1
        if self._steps > MOST_GATES:
            raise InputError(f"it unfolds to over {MOST_GATES:,} steps, the limit.")

    def _statement(self, node: Any, scope: Scope, circuit: QuantumCircuit) -> None:
        self._step()
        match node:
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
            case ast.QuantumPhase() if not node.modifiers:
                circuit.global_phase += _value(node.argument, scope)
            case ast.QuantumGate():
                gate, targets = self._gate(node, scope), [_value(q, scope) for q in node.qubits]
                circuit.append(gate, targets, copy=False)  # which broadcasts over registers
            case _:
                kind = type(getattr(node, "init_expression", None) or node).__name__
                if kind in _REFUSED:
                    raise ValueError(
                        f"a feature map must be unitary, and this has a {_REFUSED[kind]!r}."
                    )
                raise ValueError(
                    f"qkern cannot read {openqasm3.dumps(node).strip().splitlines()[0]}"
                )

    def _gate(self, node: ast.QuantumGate, scope: Scope) -> Any:
        name, angles = node.name.name, [_value(argument, scope) for argument in node.arguments]
        if name in self._definitions:
            definition, outer = self._definitions[name]
            _check_count(name, len(definition.arguments), angles)
            body = QuantumCircuit(len(definition.qubits), name=f"{name}_")
            names = (each.name for each in [*definition.arguments, *definition.qubits])
            own = dict(zip(names, [*(1.0 * angle for angle in angles), *body.qubits], strict=True))
            self.run(definition.body, ChainMap(own, outer), body)
            gate = body.to_gate()
        elif (known := self._standard.get(_ALIASES.get(name, name))) is not None:
            _check_count(name, len(known.params), angles)
            gate = known.base_class(*angles)
        else:
            raise ValueError(f"gate {name!r} is unknown.")
        for modifier in reversed(node.modifiers):
            amount = 1 if modifier.argument is None else _value(modifier.argument, scope)
            if (kind := modifier.modifier.name) in ("ctrl", "negctrl"):
                gate = gate.control(
                    amount, ctrl_state=0 if kind == "negctrl" else None, annotated=False
                )
            else:
                gate = gate.inverse() if kind == "inv" else gate.power(amount)
        return gate


def _check_count(name: str, count: int, angles: list[Any]) -> None:
    if count != len(angles):
        raise ValueError(f"gate {name!r} takes {count} angles, not {len(angles)}.")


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
            listed, chosen = _value(items, scope), _value(index, scope)
            return listed[chosen] if isinstance(chosen, int) else [listed[k] for k in chosen]
        case ast.RangeDefinition() if node.start and node.end:
            step = 1 if node.step is None else _value(node.step, scope)
            return range(
                _value(node.start, scope), _value(node.end, scope) + (1 if step > 0 else -1), step
            )
        case ast.DiscreteSet():
            return [_value(item, scope) for item in node.values]
        case ast.Cast(type=ast.FloatType()):
            return 1.0 * _value(node.argument, scope)
        case ast.UnaryExpression() if node.op.name == "-":
            return -_value(node.expression, scope)
        case ast.BinaryExpression():
            return _binary(node.op.name, _value(node.lhs, scope), _value(node.rhs, scope))
        case ast.FunctionCall(name=ast.Identifier(name=name), arguments=[argument]):
            value = _value(argument, scope)
            if name == "sqrt":
                return value**0.5
            if name in _FUNCTIONS:
                is_plain = isinstance(value, int | float)
                return (
                    getattr(math, name.replace("arc", "a"))(value)
                    if is_plain
                    else getattr(value, name)()
                )
    raise ValueError(f"qkern cannot read {openqasm3.dumps(node).strip()}.")


def _binary(symbol: str, a: Any, b: Any) -> Any:
    if any(isinstance(side, list | range) for side in (a, b)):
        raise ValueError("an array must be indexed before it is computed with.")
    are_whole = isinstance(a, int) and isinstance(b, int)
    if symbol == "/":
        if are_whole and a % b:  # OpenQASM rounds it, which in an angle nobody means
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
