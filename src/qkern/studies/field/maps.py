"""The feature maps that a study or an alignment can be asked for."""

from collections import Counter
from dataclasses import dataclass
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from sklearn.base import clone

from qkern.circuits import FeatureMap, ImportedMap, as_feature_map
from qkern.circuits.arguments import given_parameters
from qkern.circuits.catalogue import NAMED_MAPS
from qkern.circuits.foreign.qiskit_import import from_qiskit
from qkern.errors import InputError

MAPS: dict[str, type] = {name: named.kind for name, named in NAMED_MAPS.items()}


@dataclass(frozen=True)
class GivenMap:
    name: str  # in the table of trials
    method: str | None  # its name among `MAPS`, if it is one of those
    given: Any  # a map, or a function that makes one from the number of features
    by_name: bool  # If the user only named the map, the study chooses all of its parameters.

    @property
    def title(self) -> str:
        return map_title(self.name)

    @property
    def n_features(self) -> int | None:
        """Its own number of features, if it takes only one."""
        return self.given.search_space().n_features if isinstance(self.given, FeatureMap) else None

    def at(self, n_features: int) -> FeatureMap:
        made = self.given if isinstance(self.given, FeatureMap) else self.given(n_features)
        as_feature_map(made).n_qubits(n_features)  # This refuses a number that does not suit it.
        return clone(as_feature_map(made))


def map_title(name: str) -> str:
    return f"{NAMED_MAPS[name].title if name in NAMED_MAPS else name} map"


def find_maps(given: Any) -> list[GivenMap]:
    """From what `find_map` takes, a function of the number of features, or a list of those."""
    methods, found, counts = {kind: name for name, kind in MAPS.items()}, [], Counter[str]()
    for item in given if isinstance(given, list | tuple) else [given]:
        if callable(item) and not isinstance(item, type):
            made, method, name = item, None, getattr(item, "__name__", "custom").strip("<>")
        else:
            made = find_map(item)
            method = methods.get(type(made))
            name = method or ("imported" if type(made) is ImportedMap else type(made).__name__)
        counts[name] += 1
        if counts[name] > 1:
            name += f" {counts[name]}"
        found.append(GivenMap(name, method, made, by_name=isinstance(item, str | type)))
    if not found:
        raise InputError("The list of feature maps is empty.")
    return found


def find_map(given: Any, names: dict[str, type] = MAPS) -> FeatureMap:
    """The map for a name, an OpenQASM file, a Qiskit circuit, or a feature map or its class."""
    if isinstance(given, type) and issubclass(given, FeatureMap):
        return given()
    if not isinstance(given, str | PathLike):
        return as_feature_map(given)
    if (name := fspath(given)).lower() in names:
        return names[name.lower()]()
    if Path(name).suffix or Path(name).is_file():
        return from_qiskit(name)
    raise InputError(
        f"The feature map must be one of {', '.join(names)} or a .qasm file, not {name!r}."
    )


def chosen_parameters(feature_map: FeatureMap) -> dict[str, Any]:
    """The parameters that a study must keep: those that the user gave, at any value but None."""
    given = given_parameters(feature_map)
    return {name: value for name, value in given.items() if value is not None}


def width_notes(feature_map: FeatureMap, n_features: int) -> list[str]:
    """Say so where wide data made a map's entanglement linear."""
    asked = feature_map.get_params().get("entanglement")
    used = feature_map.for_width(n_features).get_params().get("entanglement")
    if asked is used or used != "linear":
        return []
    return [
        f"Only neighbours are entangled: all pairs of {n_features:,} qubits would take too long."
    ]


def features_for(feature_map: FeatureMap, asked: int | None, usual: int) -> int | None:
    """How many features to keep. A circuit's own number replaces the usual one."""
    own = feature_map.search_space().n_features
    if own is not None and asked not in (usual, None, own):
        raise InputError(f"The circuit takes {own} features, not {asked}.")
    return own or asked
