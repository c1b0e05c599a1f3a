"""The candidates of a study's feature maps.

Depth and kind of kernel are chosen by their estimated cost, so that no number of features makes a
study much slower than the one before it.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from qkern.circuits import FeatureMap
from qkern.engines import Engine, resolve_engine
from qkern.errors import InputError
from qkern.kernels import ProjectedKernel, QuantumKernel
from qkern.studies.families.base import Preparation, Setting, usual_Cs
from qkern.studies.families.kernels import CircuitKernels, Outer, gram_seconds
from qkern.studies.field.draft import UNSCALED, Draft, scaling_label
from qkern.studies.field.entries import Candidate, Role
from qkern.studies.field.grid import USUAL_SCALES, Grid, as_labels
from qkern.studies.field.identity import Content
from qkern.studies.field.maps import GivenMap, chosen_parameters

FIELD_SECONDS = 0.3  # The maps in the field share this time for one Gram matrix each.
OWN_SECONDS = 1.0  # A Gram matrix may take this long in the user's own grid or model.
TOO_SLOW = "Simulation would take too long for a search."
ON_QUBITS = (Outer(1, "distance", gamma=1.0), Outer(1, "distance", gamma=10.0))
_ANGLE_SCALES = (0.5, 1.0)  # for features that are taken as they are
_TIMED_ROWS = 400

Depth = dict[str, Any]  # the parameters that make a map shallow or deep


def on_states(n_qubits: int) -> tuple[Outer, ...]:
    return Outer(n_qubits, "inner"), Outer(n_qubits, "distance", gamma=1.0)


class TimeLimit(NamedTuple):
    """The seconds of one core that a Gram matrix of `_TIMED_ROWS` may take, whatever the table."""

    seconds: float
    engine: Engine | str

    def cost(self, kernel: QuantumKernel, width: int) -> float:
        """A kernel's time as a share of the limit, which is infinite if it cannot run at all."""
        rows = np.random.default_rng(0).normal(size=(_TIMED_ROWS, width))
        try:
            return gram_seconds(kernel, rows) / self.seconds
        except InputError:
            return math.inf

    def allows(self, feature_map: FeatureMap, width: int, size: int) -> bool:
        return self.cost(ProjectedKernel(feature_map, size, engine=self.engine), width) <= 1


class Place(NamedTuple):
    """One of the study's maps at one width."""

    draft: Draft
    given: GivenMap
    width: int
    template: FeatureMap
    labels: Setting

    @property
    def name(self) -> str:
        return f"{self.given.title}, {self.draft.detail(self.width)}"

    @property
    def n_qubits(self) -> int:
        return self.template.n_qubits(self.width)

    @property
    def shallow(self) -> Depth:
        """The map's shallow version, but for the parameters that the user has set."""
        chosen, space = chosen_parameters(self.template), self.template.search_space()
        return {name: chosen.get(name, value) for name, value in space.shallow.items()}

    @property
    def usual(self) -> Depth:
        return {name: getattr(self.template, name) for name in self.shallow}

    def dearest(self, depth: Depth) -> FeatureMap:
        """The map at its largest scale, which entangles most."""
        return clone(self.template).set_params(**self._points(depth, standardized=True)[-1])

    def families(self, depth: Depth, outers: Sequence[Outer]) -> Iterator[CircuitKernels]:
        """One for each scaling of the features and each scale."""
        preparations = self.draft.preparations(self.width)
        for preparation in preparations:
            for point in self._points(depth, preparation.standardized):
                shown = {name: as_labels([value])[0] for name, value in point.items()}
                yield CircuitKernels(
                    preparation=preparation,
                    labels=self.labels | scaling_label(preparation, preparations) | shown,
                    feature_map=clone(self.template).set_params(**point),
                    outers=list(dict.fromkeys(outers)),
                    Cs=usual_Cs(self.draft.regression),
                )

    def candidate(self, families: Sequence[CircuitKernels]) -> Candidate[CircuitKernels]:
        programs = [(family, family.program) for family in families]
        described = [
            repr((program.digest, program.amplitudes, f.preparation, f.outers, f.Cs))
            for f, program in programs
        ]
        return self.draft.candidate(
            self.given.title,
            self.width,
            families,
            side="quantum",
            role=Role.MAP,
            method=self.given.method,
            n_qubits=max(program.n_qubits for _, program in programs),
            content=Content(described),
        )

    def _points(self, depth: Depth, standardized: bool) -> list[dict[str, Any]]:
        """The map's parameters at each scale that is tried, from the smallest scale up."""
        space, chosen = self.template.search_space(), chosen_parameters(self.template)
        common = dict(depth)
        if space.seed is not None:
            common[space.seed] = chosen.get(space.seed, self.draft.seed)
        if space.scale is None:
            return [common]
        if space.scale in chosen:
            scales = [chosen[space.scale]]
        elif standardized:
            scales = [scale / space.sensitivity for scale in USUAL_SCALES]
        else:
            scales = list(_ANGLE_SCALES)
        return [{space.scale: scale} | common for scale in scales]


def at_depth(name: str, depth: Mapping[str, Any]) -> str:
    """A candidate's name, narrowed to some parameters of its map."""
    shown = " and ".join(f"{axis}={as_labels([value])[0]}" for axis, value in depth.items())
    return f"{name}, at {shown}" if depth else name


def map_candidates(draft: Draft, *, keeps_depth: bool = False) -> list[Candidate[CircuitKernels]]:
    """One for each map at each width. ``keeps_depth`` holds a grid's map to its depth if it can."""
    options, grid = draft.options, draft.options.own_grid
    found = [(given, width) for given in options.maps for width in map_widths(draft, given)]
    is_mixed, places = len({width for _, width in found}) > 1, []
    for given, width in found:
        labels = {"map": given.name} | ({"n_features": width} if is_mixed else {})
        places.append(Place(draft, given, width, given.at(width), labels))
        resolve_engine(options.engine).check_width(places[-1].n_qubits)
    if grid is None:
        return list(filter(None, map(_raced, places)))
    grid.check_axes({place.given.name: place.template for place in places})
    return [_on_grid(place, grid, keeps_depth) for place in places]


def map_widths(draft: Draft, given: GivenMap) -> list[int]:
    """If the user fixed none, the widths that a map cannot take are left out."""
    fixed, own = draft.options.widths, given.n_features
    if own is not None:
        if others := set(fixed or ()) - {own, None}:
            raise InputError(f"The circuit takes {own} features, not {others.pop()}.")
        given.at(min(own, draft.features.available))  # It refuses a table with too few.
        return [own]
    if fixed is not None:
        return draft.widths
    found: list[int] = []
    for width in draft.widths:
        try:
            given.at(width)
        except InputError as error:
            if width == draft.widths[-1] and not found:
                raise
            draft.leave_out(f"{given.title}, {draft.detail(width)}", Role.MAP, width, str(error))
            continue
        found.append(width)
        if draft.options.own_grid is not None:  # A grid takes the fewest features that it can.
            break
    return found


def _raced(place: Place) -> Candidate[CircuitKernels] | None:
    """The depths and kernels that the time allows, which are at least the shallow map's qubits."""
    draft, width, shallow, usual = place.draft, place.width, place.shallow, place.usual
    limit = TimeLimit(FIELD_SECONDS / len(draft.options.maps), draft.options.engine)

    def allows(depth: Depth, size: int) -> bool:
        return limit.allows(place.dearest(depth), width, size)

    def leave_out(name: str) -> None:
        draft.leave_out(name, Role.MAP, width, TOO_SLOW)

    # On a very wide table, the default field keeps only the maps that stay quick.
    is_optional = draft.options.feature_map is None and place.given.method != "iqp"
    if is_optional and not allows(shallow, 1):
        leave_out(place.name)
        return None

    if repr(usual) == repr(shallow):
        depths = [shallow]
    elif place.template.is_wide(width) or not allows(usual, 1):
        depths = [shallow]
        leave_out(at_depth(place.name, usual))
    else:
        depths = [shallow, usual] if place.given.by_name else [usual]
    families: list[CircuitKernels] = []
    for depth in depths:
        if allows(depth, place.n_qubits):
            families += place.families(depth, ON_QUBITS + on_states(place.n_qubits))
        else:
            families += place.families(depth, ON_QUBITS)
            leave_out(f"{at_depth(place.name, depth)}, on whole states")
    return place.candidate(families)


def _on_grid(place: Place, grid: Grid, keeps_depth: bool) -> Candidate[CircuitKernels]:
    draft, template, width = place.draft, place.template, place.width
    limit, cheaper = TimeLimit(OWN_SECONDS, draft.options.engine), None
    if template.is_wide(width):
        own = template.get_params(deep=False)
        wide = template.for_width(width).get_params(deep=False)
        cheaper = {name: value for name, value in wide.items() if repr(value) != repr(own[name])}
    elif not keeps_depth:
        seeded = template.search_space().seed
        usual = clone(template).set_params(**({seeded: 0} if seeded else {}))
        if not limit.allows(usual, width, place.n_qubits):
            cheaper = dict(template.search_space().shallow)
    families = grid.families(
        template,
        Preparation(width),
        labels=place.labels,
        seed=draft.seed,
        regression=draft.regression,
        cheaper=cheaper,
    )
    untried = {
        name: value
        for name, value in template.get_params(deep=False).items()
        if name in (cheaper or {})
        and name not in grid.own
        and all(repr(getattr(family.feature_map, name)) != repr(value) for family in families)
    }
    if draft.standardizes and not draft.features.not_angles:
        reason = "A grid takes standardised features, unless the preprocessing is none."
        draft.leave_out(UNSCALED, Role.MAP, None, reason)
    if untried:
        draft.leave_out(at_depth(place.name, untried), Role.MAP, width, TOO_SLOW)
    return place.candidate(families)
