"""A grid of quantum settings, every one of which a study tries."""

import math
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import islice, product
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from qkern.checks import check_choice, check_count, check_number
from qkern.circuits import FeatureMap, assemble
from qkern.errors import InputError
from qkern.kernels import ALPHAS, BASES
from qkern.studies.families.base import Preparation, Setting, powers, usual_Cs
from qkern.studies.families.kernels import CircuitKernels, Outer
from qkern.studies.field.maps import chosen_parameters

GridSource = str | PathLike[str] | Mapping[str, Any]

MOST_SETTINGS = 500_000
_MOST_OF_ALL = 720  # values that "all" may stand for

# Section V of Egginger, Sakhnenko and Lorenz, and their Table I. "scale" is time or bandwidth.
_REDUCED: dict[str, Any] = {
    "scale": powers(2, -3, 0),
    "trotter_steps": [9],
    "subsystem_size": ["n"],
    "basis": ["inner", "distance"],
    "alpha": ["mean"],
    "gamma": powers(10, -1, 1, per_unit=2),
}
_FULL = _REDUCED | {
    "scale": powers(2, -6, 6),
    "trotter_steps": [1, 3, 9, 27, 81],
    "subsystem_size": ["all"],
    "basis": list(BASES),
    "gamma": powers(10, -3, 3, per_unit=2),
}
#: Real data favour small scales, and labels that suit a quantum kernel favour large ones.
USUAL_SCALES = powers(2, -4, 1)
_NAMED = {"quick": _REDUCED | {"scale": USUAL_SCALES}, "reduced": _REDUCED, "full": _FULL}


def wide_scales(n_features: int) -> list[float]:
    """A fidelity falls with the sum over all features, so it needs a scale near 1 / sqrt(D)."""
    return powers(2, -2 - round(math.log2(n_features) / 2), 0)


def _check_size(name: str, value: Any) -> int | str:
    return value if value in ("n", "all") else check_count(f'{name}, unless "n" or "all",', value)


_check_positive = partial(check_number, positive=True)
#: The axes of the kernel. Every other axis is a parameter of the map, which checks it itself.
KERNEL_AXES: dict[str, Callable[[str, Any], Any]] = {
    "subsystem_size": _check_size,
    "basis": partial(check_choice, choices=BASES),
    "alpha": partial(check_choice, choices=ALPHAS),
    "gamma": _check_positive,
    "C": _check_positive,
}


@dataclass(frozen=True)
class Grid:
    """One of the named grids, and the user's own axes in place of some of its."""

    name: str
    own: Mapping[str, Any]

    @staticmethod
    def read(source: GridSource) -> Grid:
        if isinstance(source, Mapping):
            return Grid("quick", source)
        if isinstance(source, str) and source in _NAMED:
            return Grid(source, {})
        if not (isinstance(source, str | PathLike) and Path(source).is_file()):
            raise InputError(
                f"The grid must be {', '.join(_NAMED)} or a TOML file, not '{source}'."
            )
        try:
            return Grid("quick", tomllib.loads(Path(source).read_text(encoding="utf-8-sig")))
        except ValueError as error:
            raise InputError(f"{source}: this is not TOML in UTF-8: {error}.") from error

    @property
    def gammas(self) -> list[float]:
        return np.ravel(self.own.get("gamma", _NAMED[self.name]["gamma"])).tolist()

    def check_axes(self, maps: Mapping[str, FeatureMap]) -> None:
        """Refuse an axis that is a parameter of none of these maps, which are given by name."""
        known = [name for found in maps.values() for name in found.get_params(deep=False)]
        for name in self.own:
            what = f"An axis of a grid for the {' or '.join(maps)} map"
            check_choice(what, name, dict.fromkeys([*known, *KERNEL_AXES]))

    def families(
        self,
        template: FeatureMap,
        preparation: Preparation,
        *,
        labels: Setting,
        seed: int,
        regression: bool,
        cheaper: Mapping[str, Any] | None = None,
    ) -> list[CircuitKernels]:
        """One for each circuit. On data too wide for its depth, a map takes ``cheaper`` values."""
        width, space = preparation.width, template.search_space()
        axes = self._axes(template, width, seed, regression, cheaper)
        sizes = _sizes(axes.pop("subsystem_size"), template.n_qubits(width))
        bases, alphas, gammas, Cs = (axes.pop(name) for name in ("basis", "alpha", "gamma", "C"))
        outers = [
            Outer(size, basis, alpha, gamma)
            for size, basis, alpha in product(sizes, bases, alphas)
            for gamma in (gammas if basis == "distance" else [None])
        ]
        if (count := math.prod(map(len, [*axes.values(), outers, Cs]))) > MOST_SETTINGS:
            raise InputError(
                f"The grid has {count:,} settings, over the limit of {MOST_SETTINGS:,}."
            )
        if space.scale in axes:
            axes[space.scale] = [
                _check_positive(f"The grid's {space.scale}", v) for v in axes[space.scale]
            ]
        shown = {name: as_labels(values) for name, values in axes.items()}
        families = []
        for places in product(*(range(len(values)) for values in axes.values())):
            point = dict(zip(axes, places, strict=True))
            feature_map = clone(template).set_params(**{n: axes[n][k] for n, k in point.items()})
            # Assembling the map raises an error for a value that it cannot take.
            assemble(feature_map, None, width)
            families.append(
                CircuitKernels(
                    preparation=preparation,
                    labels=labels | {name: shown[name][k] for name, k in point.items()},
                    feature_map=feature_map,
                    outers=outers,
                    Cs=sorted(Cs),
                )
            )
        return families

    def _axes(
        self,
        template: FeatureMap,
        width: int,
        seed: int,
        regression: bool,
        cheaper: Mapping[str, Any] | None,
    ) -> dict[str, list[Any]]:
        """The named grid's; then what the user has set in the map; then the user's own axes."""
        space, parameters = template.search_space(), template.get_params(deep=False)
        usual = _NAMED[self.name] | {"C": usual_Cs(regression)}
        if cheaper is not None:
            is_papers = self.name != "quick"
            usual |= {n: [v] for n, v in cheaper.items() if not (is_papers and n in usual)}
            if not is_papers:
                usual |= {"scale": wide_scales(width), "subsystem_size": [1, "n"]}
        usual = {space.scale: usual.pop("scale"), **usual, space.seed: [seed]}  # type: ignore[dict-item]
        usual |= {n: [value] for n, value in chosen_parameters(template).items() if n in usual}
        for name, given in self.own.items():
            if isinstance(given, str) and given == "all" and name in space.everything:
                given = list(islice(space.everything[name](width), _MOST_OF_ALL + 1))
                if len(given) > _MOST_OF_ALL:
                    raise InputError(
                        f"On {width} features, {name} has too many values to try them all. List "
                        "some, or keep fewer features."
                    )
            values = list(given) if pd.api.types.is_list_like(given) else [given]
            if not values:
                raise InputError(f"The grid's {name} has no values.")
            if name in KERNEL_AXES:
                values = [KERNEL_AXES[name](f"The grid's {name}", value) for value in values]
            usual[name] = list(dict(zip(as_labels(values), values, strict=True)).values())
        return {n: values for n, values in usual.items() if n in parameters or n in KERNEL_AXES}


def as_labels(values: list[Any]) -> list[Any]:
    """An axis as a table can hold it: all numbers, or all text such as "2 0 1" or "0-1 1-2"."""
    plain = [value.item() if isinstance(value, np.generic) else value for value in values]
    if all(isinstance(value, int | float) for value in plain):
        return plain

    def text(value: Any, joints: str = " -,") -> str:
        if not isinstance(value, list | tuple | np.ndarray):
            return str(value)
        return joints[0].join(text(item, joints[1:] or ",") for item in value)

    return list(map(text, plain))


def _sizes(given: list[Any], n_qubits: int) -> list[int]:
    if "all" in given:
        return list(range(1, n_qubits + 1))
    sizes = sorted({n_qubits if size == "n" else size for size in given})
    check_count(f"On {n_qubits} qubits, the grid's subsystem_size", sizes[-1], most=n_qubits)
    return sizes
