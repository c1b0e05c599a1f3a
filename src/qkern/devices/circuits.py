"""The circuits that a plan chooses from: a map's shallow version, and two layers of that.

The shallow maps entangle neighbours only, and so lie along a path of the chip with no swaps. On a
few qubits, whole states of the map at its usual depth may survive the noise too.
"""

from collections.abc import Iterator
from typing import Any

from qkern.engines.sampled.layout import check_fits
from qkern.studies.families.kernels import CircuitKernels
from qkern.studies.field.circuits import (
    FIELD_SECONDS,
    ON_QUBITS,
    TOO_SLOW,
    Place,
    TimeLimit,
    at_depth,
    map_widths,
    on_states,
)
from qkern.studies.field.draft import Draft
from qkern.studies.field.entries import Candidate, Role
from qkern.studies.field.maps import GivenMap, chosen_parameters
from qkern.studies.options import FEW_FEATURES

_MOST_DEEP_QUBITS = 4
#: A chain of qubits may fill a small chip. On a large one it leaves room to avoid bad qubits.
_SHORT_CHAIN, _LONG_CHAIN = 5, 60


def device_circuits(draft: Draft, backend: Any) -> Iterator[Candidate[CircuitKernels]]:
    for given in draft.options.maps:
        is_fixed = draft.options.widths is not None or draft.options.preparation == "none"
        if is_fixed or given.n_features is not None:
            widths = map_widths(draft, given)
        else:
            widths = _chain_widths(draft, given, chip=backend.num_qubits)
        for width in widths:
            labels = {"map": given.name, "n_features": width}
            place = Place(draft, given, width, given.at(width), labels)
            check_fits(place.n_qubits, backend)
            yield place.candidate(list(_families(place)))


def _chain_widths(draft: Draft, given: GivenMap, chip: int) -> list[int]:
    """A few features, as many as fit in a chain on ``chip`` qubits, and a number between."""
    available = draft.features.available
    longest = min(chip, max(_SHORT_CHAIN, min(_LONG_CHAIN, chip * 3 // 4)))
    most = min(available, longest)
    while most > 1 and given.at(most).n_qubits(most) > longest:
        most -= 1
    if most < available:
        name = f"{given.title}, {draft.detail(available)}, on the device"
        draft.leave_out(
            name, Role.PLAN, available, f"A plan takes up to {longest} of this chip's qubits."
        )
    if most < 3 * FEW_FEATURES:
        return sorted({min(FEW_FEATURES, most), most})
    return [FEW_FEATURES, round((FEW_FEATURES * most) ** 0.5), most]


def _families(place: Place) -> Iterator[CircuitKernels]:
    draft, shallow, chosen = place.draft, place.shallow, chosen_parameters(place.template)
    name = f"{place.name}, on the device"
    whole = () if place.template.is_wide(place.width) else on_states(place.n_qubits)
    yield from place.families(shallow, ON_QUBITS + whole)

    deeper = {
        axis: 2 * value if isinstance(value, int) and axis not in chosen else value
        for axis, value in shallow.items()
    }
    if repr(deeper) != repr(shallow):
        if TimeLimit(FIELD_SECONDS, "auto").allows(place.dearest(deeper), place.width, size=1):
            yield from place.families(deeper, ON_QUBITS + whole)
        else:
            draft.leave_out(at_depth(name, deeper), Role.PLAN, place.width, TOO_SLOW)
    if place.n_qubits <= 2 or repr(place.usual) in (repr(shallow), repr(deeper)):
        return
    if place.n_qubits <= _MOST_DEEP_QUBITS:
        yield from place.families(place.usual, whole)
    else:
        reason = f"A plan tries a deep circuit on at most {_MOST_DEEP_QUBITS} qubits."
        draft.leave_out(at_depth(name, place.usual), Role.PLAN, place.width, reason)
