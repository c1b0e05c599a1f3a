"""The feature maps that a study or an alignment can be asked for."""

from os import PathLike, fspath
from pathlib import Path
from typing import Any

from qkern.circuits import IQP, ZZ, FeatureMap, HamiltonianEvolution, ImportedMap, as_feature_map
from qkern.circuits.encodings import Angle, Reuploading
from qkern.circuits.foreign.qiskit_import import from_qiskit
from qkern.errors import InputError

MAPS: dict[str, type[FeatureMap]] = {
    "hamiltonian": HamiltonianEvolution,
    "iqp": IQP,
    "zz": ZZ,
    "angle": Angle,
    "reuploading": Reuploading,
}


def find_map(given: Any, names: dict[str, type[FeatureMap]] = MAPS) -> FeatureMap:
    """From a name, an OpenQASM file, a Qiskit circuit or a feature map."""
    if not isinstance(given, str | PathLike):
        return as_feature_map(given)
    if (name := fspath(given)).lower() in names:
        return names[name.lower()]()
    if Path(name).suffix or Path(name).is_file():
        return from_qiskit(name)
    raise InputError(
        f"The feature map must be one of {', '.join(names)} or a .qasm file, not {name!r}."
    )


def map_name(feature_map: FeatureMap) -> str:
    names = {kind: name for name, kind in MAPS.items()} | {ImportedMap: "imported"}
    return names.get(type(feature_map), type(feature_map).__name__)


def scale_name(feature_map: FeatureMap) -> str:
    """The parameter that scales the features, which is the one that most needs tuning."""
    for name in feature_map.get_params().keys() & {"time", "bandwidth"}:
        return name
    raise InputError(f"{feature_map!r} has neither a time nor a bandwidth to tune.")


def width_notes(feature_map: FeatureMap, n_features: int) -> list[str]:
    """Say so where wide data made a map's entanglement linear."""
    full, used = (
        m.get_params().get("entanglement") for m in (feature_map, feature_map.for_width(n_features))
    )
    note = f"Only neighbours are entangled: all pairs of {n_features:,} qubits would take too long."
    return [note] * (full is not used and used == "linear")


def features_for(feature_map: FeatureMap, asked: int | None, usual: int) -> int | None:
    """How many features to keep. An imported circuit's own number replaces the usual one."""
    if not isinstance(feature_map, ImportedMap):
        return asked
    if asked not in (usual, None, feature_map.n_features):
        raise InputError(f"The circuit takes {feature_map.n_features} features, not {asked}.")
    return feature_map.n_features
