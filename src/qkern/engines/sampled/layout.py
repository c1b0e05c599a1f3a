"""Transpiling a circuit for a device, alone or as several copies side by side."""

from collections.abc import Sequence
from typing import Any

from qkern.engines.sampled.regions import Chip, Region, Shape, find_regions
from qkern.errors import InputError

#: For a chain of more qubits, Qiskit's own search may not find a good path.
_LONGEST_EASY_CHAIN = 16


def lay_out(circuit: Any, backend: Any, pass_manager: Any, copies: int | None) -> Any:
    """A native circuit with so many copies, or with None as many as fit well.

    Copy k has the k-th run of the classical bits, and the k-th run of the parameter vector.
    """
    if pass_manager is not None:
        if copies != 1:
            raise InputError(
                "Copies are laid out by qkern, which a pass_manager would undo. Give either "
                "copies or a pass_manager."
            )
        return pass_manager.run(circuit)
    if backend is None or not (chip := Chip.of(backend.target)).couplers:
        together = _side_by_side(circuit, copies or 1)
        check_fits(together.num_qubits, backend)
        return together if backend is None else _passes(backend).run(together)

    shape = Shape.of(circuit)
    is_easy = copies == 1 and shape.n_qubits <= _LONGEST_EASY_CHAIN
    regions = find_regions(chip, shape, copies) if shape.is_chain and not is_easy else []
    if not regions:
        routed = _passes(backend).run(circuit)
        if copies == 1:
            return routed
        circuit = _without_idle_qubits(routed)
        regions = find_regions(chip, Shape.of(circuit), copies)
        if not regions and copies is None:
            return routed
    if copies is not None and len(regions) < copies:
        raise InputError(
            f"{backend.name} has room for {max(1, len(regions))} of the {copies} copies of this "
            'circuit, with idle qubits between them. Ask for fewer, or for copies="auto".'
        )
    return on_regions(_side_by_side(circuit, len(regions)), regions, backend)


def on_regions(circuit: Any, regions: Sequence[Region], backend: Any) -> Any:
    """Translate a circuit whose qubits are those of the regions, one region after another."""
    layout = [qubit for region in regions for qubit in region]
    passes = _passes(backend, initial_layout=layout, routing_method="none")
    # The init stage turns swaps into a new order of qubits, which changes the shape.
    passes.init = None
    return passes.run(circuit)


def check_fits(n_qubits: int, backend: Any) -> None:
    if backend is not None and n_qubits > (backend.num_qubits or n_qubits):
        raise InputError(
            f"The circuit has {n_qubits} qubits, and {backend.name} {backend.num_qubits}."
        )


def measured_qubits(circuit: Any) -> list[int]:
    """The qubit that is measured into each classical bit."""
    sources = {
        circuit.find_bit(step.clbits[0]).index: circuit.find_bit(step.qubits[0]).index
        for step in circuit.data
        if step.name == "measure"
    }
    return [sources[bit] for bit in range(circuit.num_clbits)]


def _passes(backend: Any, **options: Any) -> Any:
    from qiskit import generate_preset_pass_manager

    return generate_preset_pass_manager(backend=backend, seed_transpiler=0, **options)


def _without_idle_qubits(circuit: Any) -> Any:
    """Its gates and measurements, on only the qubits that they use."""
    from qiskit import QuantumCircuit

    steps = [step for step in circuit.data if step.name != "barrier"]
    used = list(dict.fromkeys(qubit for step in steps for qubit in step.qubits))
    return QuantumCircuit.from_instructions(steps, qubits=used, clbits=circuit.clbits)


def _side_by_side(circuit: Any, copies: int) -> Any:
    """Each copy has parameters of its own, and all are measured at the same time."""
    from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister
    from qiskit.circuit import ParameterVector

    width, sources, own = circuit.num_qubits, measured_qubits(circuit), list(circuit.parameters)
    gates = circuit.copy_empty_like()
    for step in circuit.data:
        if step.name not in ("measure", "barrier"):
            gates.append(step, copy=False)
    bits = ClassicalRegister(copies * len(sources), "meas")
    together = QuantumCircuit(QuantumRegister(copies * width, "q"), bits)
    count = len(own[0].vector) if own else 0
    angles = ParameterVector("copy", copies * count)
    for number in range(copies):
        renamed = {angle: angles[number * count + angle.index] for angle in own}
        qubits = range(number * width, (number + 1) * width)
        together.compose(gates.assign_parameters(renamed), qubits, inplace=True, copy=False)
    together.barrier()
    together.measure(
        [number * width + qubit for number in range(copies) for qubit in sources], bits
    )
    return together
