"""The quantum settings that a study tries."""

import math
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import permutations, product
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from sklearn.base import clone

from qkern.checks import check_choice, check_count, check_number
from qkern.circuits import FeatureMap, HamiltonianEvolution, assemble
from qkern.circuits.feature_maps import check_order
from qkern.errors import InputError
from qkern.kernels import ALPHAS, BASES, ProjectedKernel
from qkern.studies.maps import MAPS, map_name, scale_name

GridSource = str | PathLike[str] | Mapping[str, Any]

MOST_SETTINGS = 500_000
_MOST_PERMUTED = 6


def powers(base: float, first: int, last: int, per_unit: int = 1) -> list[float]:
    return [float(base) ** (k / per_unit) for k in range(first * per_unit, last * per_unit + 1)]


STANDARD_C = powers(10, -1, 5, per_unit=2)
REGRESSION_C = powers(10, -1, 3, per_unit=2)  # past which a regression only fits noise, and slowly

# Section V of Egginger, Sakhnenko and Lorenz, and their Table I. "scale" is time or bandwidth.
_REDUCED: dict[str, Any] = {
    "scale": powers(2, -3, 0),
    "trotter_steps": [9],
    "subsystem_size": ["n"],
    "basis": ["inner", "distance"],
    "alpha": ["mean"],
    "gamma": powers(10, -1, 1, per_unit=2),
    "C": STANDARD_C,
}
_FULL = _REDUCED | {
    "scale": powers(2, -6, 6),
    "trotter_steps": [1, 3, 9, 27, 81],
    "subsystem_size": ["all"],
    "basis": list(BASES),
    "gamma": powers(10, -3, 3, per_unit=2),
}
# Real data favour small times, and labels that suit a quantum kernel favour large ones.
_NAMED = {"quick": _REDUCED | {"scale": powers(2, -4, 1)}, "reduced": _REDUCED, "full": _FULL}


def wide_scales(n_features: int) -> list[float]:
    """A fidelity falls with the sum over all features, so it needs a scale near 1 / sqrt(D)."""
    return powers(2, -2 - round(math.log2(n_features) / 2), 0)


def _check_size(name: str, value: Any) -> int | str:
    return value if value in ("n", "all") else check_count(f'{name}, unless "n" or "all",', value)


_check_positive = partial(check_number, positive=True)
_CHECKS: dict[str, Callable[[str, Any], Any]] = {
    "trotter_steps": partial(check_count, most=1000),
    "random_state": partial(check_count, least=0),
    "subsystem_size": _check_size,
    "basis": partial(check_choice, choices=BASES),
    "alpha": partial(check_choice, choices=ALPHAS),
}


class Variant(NamedTuple):
    """One Gram matrix of a projection. Only the distance basis has a gamma."""

    basis: str
    alpha: str
    gamma: float


@dataclass(frozen=True)
class Grid:
    """Axes in the order of what they share: states, then overlaps, then a Gram matrix, then C."""

    template: FeatureMap  # at each point of `map_axes`
    map_axes: dict[str, list[Any]]
    subsystem_size: list[int]
    basis: list[str]
    alpha: list[str]
    gamma: list[float]
    C: list[float]

    def map_parameters(self) -> list[dict[str, Any]]:
        points = product(*self.map_axes.values())
        return [dict(zip(self.map_axes, point, strict=True)) for point in points]

    def feature_map(self, setting: Mapping[str, Any]) -> FeatureMap:
        parameters = {name: setting[name] for name in self.map_axes}
        if "feature_order" in parameters:
            parameters["feature_order"] = list(map(int, parameters["feature_order"].split()))
        return clone(self.template).set_params(**parameters)

    def kernel(self, setting: Mapping[str, Any]) -> ProjectedKernel:
        """The kernel of a row of `settings`."""
        own = {name: setting[name] for name in ("subsystem_size", "basis", "alpha")}
        if setting["basis"] == "distance":
            own["gamma"] = setting["gamma"]
        return ProjectedKernel(self.feature_map(setting), **own)

    def only(self, setting: Mapping[str, Any]) -> "Grid":
        """The grid of one setting."""
        axes: dict[str, Any] = {
            name: [setting.get(name)] for name in ("subsystem_size", "basis", "alpha", "gamma", "C")
        }
        return Grid(self.template, {name: [setting[name]] for name in self.map_axes}, **axes)

    def record(self, n_features: int) -> dict[str, Any]:
        """As plain values. A map that its name does not describe is known by its gates' hash."""
        axes, name = dict(vars(self)), map_name(self.template)
        template = axes.pop("template")
        if name not in MAPS or repr(template) != repr(MAPS[name]()):
            first = self.feature_map(self.map_parameters()[0])
            axes["map_hash"] = assemble(first, None, n_features).digest
        return {"map_name": name, **axes}

    def variants(self) -> list[Variant]:
        return [
            Variant(basis, alpha, gamma)
            for basis, alpha in product(self.basis, self.alpha)
            for gamma in (self.gamma if basis == "distance" else [float("nan")])
        ]

    def settings(self) -> pd.DataFrame:
        """One row for each setting, in the order in which a search scores them."""
        table = pd.DataFrame({"map": [map_name(self.template)]})
        sizes, Cs = {"subsystem_size": self.subsystem_size}, {"C": self.C}
        for axis in (self.map_parameters(), sizes, self.variants(), Cs):
            table = table.merge(pd.DataFrame(axis), how="cross")
        return table


def make_grid(
    source: GridSource, template: FeatureMap, n_features: int, seed: int, regression: bool = False
) -> Grid:
    """A named grid, or a user's in a TOML file or mapping. Axes that it omits are ``quick``'s."""
    is_named = isinstance(source, str) and source in _NAMED
    template = (
        template if isinstance(template, HamiltonianEvolution) else template.for_width(n_features)
    )
    axes = dict(_NAMED[str(source) if is_named else "quick"])
    if template.is_wide(n_features) and (source == "quick" or not is_named):
        axes |= {"scale": wide_scales(n_features), "trotter_steps": [1], "subsystem_size": [1, "n"]}
    axes["C"] = REGRESSION_C if regression else axes["C"]
    scale, steps = axes.pop("scale"), axes.pop("trotter_steps")
    if is_chain := isinstance(template, HamiltonianEvolution):
        map_axes = {"time": scale, "trotter_steps": steps, "random_state": [seed]}
    else:
        map_axes = {scale_name(template): scale}
    axes |= map_axes

    own = {} if is_named else dict(_read(source))
    if is_chain and "feature_order" in own:
        orders = _orders(own.pop("feature_order"), n_features)
        map_axes["feature_order"] = axes["feature_order"] = orders
    for name, given in own.items():
        check_choice(f"An axis of a grid for the {map_name(template)} map", name, list(axes))
        values = list(given) if pd.api.types.is_list_like(given) else [given]
        if not values:
            raise InputError(f"The grid's {name} has no values.")
        check = _CHECKS.get(name, _check_positive)
        axes[name] = list(dict.fromkeys(check(f"The grid's {name}", value) for value in values))

    axes["C"] = sorted(axes["C"])
    axes["subsystem_size"] = _sizes(axes["subsystem_size"], template.n_qubits(n_features))
    grid = Grid(template, {name: axes.pop(name) for name in map_axes}, **axes)
    lengths = [*grid.map_axes.values(), grid.subsystem_size, grid.variants(), grid.C]
    if (count := math.prod(map(len, lengths))) > MOST_SETTINGS:
        raise InputError(f"The grid has {count:,} settings, over the limit of {MOST_SETTINGS:,}.")
    return grid


def _read(source: GridSource) -> Mapping[str, Any]:
    if isinstance(source, Mapping):
        return source
    if not (isinstance(source, str | PathLike) and Path(source).is_file()):
        raise InputError(f"The grid must be {', '.join(_NAMED)} or a TOML file, not '{source}'.")
    try:
        return tomllib.loads(Path(source).read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise InputError(f"{source}: this is not TOML in UTF-8: {error}.") from error


def _orders(given: Any, n_features: int) -> list[str]:
    """Orders of the features, each as text such as "2 0 1", which a table can group by."""
    if isinstance(given, str) and given == "all":
        if n_features > _MOST_PERMUTED:
            raise InputError(
                f"{n_features} features have too many orders to try them all. List some, or keep "
                f"{_MOST_PERMUTED} features at most."
            )
        given = list(permutations(range(n_features)))
    if not (pd.api.types.is_list_like(given) and len(given)):
        raise InputError("""The grid's feature_order must be "all" or lists such as [[1, 0]].""")
    return list(dict.fromkeys(" ".join(map(str, check_order(o, n_features))) for o in given))


def _sizes(given: list[Any], n_qubits: int) -> list[int]:
    if "all" in given:
        return list(range(1, n_qubits + 1))
    sizes = sorted({n_qubits if size == "n" else size for size in given})
    check_count(f"On {n_qubits} qubits, the grid's subsystem_size", sizes[-1], most=n_qubits)
    return sizes
