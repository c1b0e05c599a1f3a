"""What `qkern align` was asked to do: names for a kernel, and options for its training."""

import hashlib
import re
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from sklearn.base import clone

from qkern import circuits
from qkern.checks import check_choice, check_count, check_number
from qkern.errors import InputError
from qkern.kernels import FidelityKernel, ProjectedKernel, QuantumKernel
from qkern.studies.families.base import powers
from qkern.studies.field.grid import wide_scales
from qkern.studies.field.maps import MAPS, features_for, find_map
from qkern.studies.options import check_limits

_BANDWIDTHS = powers(2, -4, 0, per_unit=2)
USUAL_FEATURES = 10
_ANSAETZE: dict[str, Callable[[], circuits.Ansatz | None]] = {
    "efficient-su2": circuits.EfficientSU2,
    "real-amplitudes": circuits.RealAmplitudes,
    "bandwidths": circuits.Bandwidths,
    "none": lambda: None,
}
_KERNELS = {"fidelity": FidelityKernel, "projected": ProjectedKernel}


@dataclass(frozen=True)
class AlignmentRequest:
    map_name: str
    ansatz: str | None  # None means "efficient-su2", or "none" for a map that has weights.
    edges: str | None
    kernel: str
    bandwidth: float | None  # None means that it is tuned.
    n_features: int | None
    max_rows: int | None
    seed: int
    training: dict[str, Any]  # keywords of `align`

    def __post_init__(self) -> None:
        check_count("The seed", self.seed, least=0)
        check_limits(self.n_features, self.max_rows)
        self.candidates(n_features=None)  # This refuses wrong names before any data are read.

    @cached_property
    def feature_map(self) -> circuits.FeatureMap:
        return find_map(self.map_name, MAPS | {"covariant": circuits.Covariant})

    @property
    def features_kept(self) -> int | None:
        return features_for(self.feature_map, self.n_features, USUAL_FEATURES)

    @property
    def takes_angles(self) -> bool:
        """The covariant map reads every column as an angle, so none is scaled or left out."""
        return isinstance(self.feature_map, circuits.Covariant)

    def identity(self) -> dict[str, Any]:
        """List what the results depend on. A file is known by its circuit, and not by its name."""
        circuit = getattr(self.feature_map, "circuit", None)
        if circuit is None:
            name = self.map_name.lower()
        else:
            name = hashlib.sha256(circuit.encode()).hexdigest()
        return asdict(self) | {"map_name": name, "ansatz": self._ansatz_name}

    def candidates(self, n_features: int | None) -> dict[float | None, QuantumKernel]:
        """The untrained kernel at each bandwidth that is to be tried."""
        kind = _KERNELS[check_choice("The kernel", self.kernel, _KERNELS)]
        ansatz = self._ansatz()
        if self.takes_angles:
            if self.bandwidth is not None:
                raise InputError("The covariant map has no bandwidth.")
            return {None: kind(self.feature_map, ansatz=ansatz)}
        feature_map, values = self.feature_map, _BANDWIDTHS
        scale = feature_map.search_space().scale or "bandwidth"
        if n_features and feature_map.is_wide(n_features):
            feature_map, values = feature_map.for_width(n_features), wide_scales(n_features)
        if self.bandwidth is not None:
            values = [check_number("The bandwidth", self.bandwidth, positive=True)]
        return {
            value: kind(clone(feature_map).set_params(**{scale: value}), ansatz=ansatz)
            for value in values
        }

    @property
    def _has_weights(self) -> bool:
        return len(self.feature_map.neutral_weights(getattr(self.feature_map, "n_features", 2))) > 0

    @property
    def _ansatz_name(self) -> str:
        usual = "none" if self._has_weights else "efficient-su2"
        return (self.ansatz or usual).lower()

    def _ansatz(self) -> circuits.Ansatz | None:
        name = check_choice("The ansatz", self._ansatz_name, [*_ANSAETZE, "graph"])
        if (name == "graph") != bool(re.fullmatch(r"\d+-\d+(, ?\d+-\d+)*", self.edges or "")):
            raise InputError("--ansatz graph goes with --edges, written as in 0-1,1-2.")
        if name == "graph":
            pairs = re.findall(r"(\d+)-(\d+)", self.edges or "")
            return circuits.GraphState([(int(j), int(k)) for j, k in pairs])
        if name == "none" and not self._has_weights:
            raise InputError("The feature map has no weights of its own, so it needs an ansatz.")
        return _ANSAETZE[name]()
