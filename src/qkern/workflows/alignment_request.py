"""What `qkern align` was asked to do: names for a kernel, and options for its training."""

import re
from dataclasses import dataclass
from typing import Any

from qkern import circuits
from qkern.checks import check_choice, check_count, check_number
from qkern.errors import InputError
from qkern.kernels import FidelityKernel, ProjectedKernel, QuantumKernel
from qkern.studies.grid import MAPS, powers
from qkern.studies.request import check_limits

_BANDWIDTHS = powers(2, -4, 0, per_unit=2)
_ANSAETZE = {"efficient-su2": circuits.EfficientSU2, "real-amplitudes": circuits.RealAmplitudes}
_KERNELS = {"fidelity": FidelityKernel, "projected": ProjectedKernel}


@dataclass(frozen=True)
class AlignmentRequest:
    map_name: str
    ansatz: str
    edges: str | None
    kernel: str
    bandwidth: float | None  # None is tuned
    n_features: int | None
    max_rows: int | None
    seed: int
    training: dict[str, Any]  # keywords of `align`

    def __post_init__(self) -> None:
        check_count("The seed", self.seed, least=0)
        check_limits(self.n_features, self.max_rows)
        self.candidates()

    @property
    def takes_angles(self) -> bool:
        """The covariant map reads every column as an angle, so none is scaled or left out."""
        return self.map_name == "covariant"

    def candidates(self) -> dict[float | None, QuantumKernel]:
        """The untrained kernel at each bandwidth that is to be tried."""
        kind, ansatz = _KERNELS[check_choice("The kernel", self.kernel, _KERNELS)], self._ansatz()
        if check_choice("The feature map", self.map_name, [*MAPS, "covariant"]) == "covariant":
            if self.bandwidth is not None:
                raise InputError("The covariant map has no bandwidth.")
            return {None: kind(circuits.Covariant(), ansatz=ansatz)}
        given = self.bandwidth
        values = (
            _BANDWIDTHS if given is None else [check_number("The bandwidth", given, positive=True)]
        )
        return {value: kind(MAPS[self.map_name](value), ansatz=ansatz) for value in values}

    def _ansatz(self) -> circuits.Ansatz:
        name = check_choice("The ansatz", self.ansatz, [*_ANSAETZE, "graph", "bandwidths"])
        if (name == "graph") != bool(re.fullmatch(r"\d+-\d+(, ?\d+-\d+)*", self.edges or "")):
            raise InputError("--ansatz graph goes with --edges, written as in 0-1,1-2.")
        if name == "graph":
            pairs = re.findall(r"(\d+)-(\d+)", self.edges or "")
            return circuits.GraphState([(int(j), int(k)) for j, k in pairs])
        return circuits.Bandwidths() if name == "bandwidths" else _ANSAETZE[name]()
