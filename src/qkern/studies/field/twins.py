"""Each circuit without its entangling gates, which competes on the classical side."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np

from qkern.engines.unentangled import Unentangled
from qkern.kernels import FidelityKernel
from qkern.studies.families.base import Family
from qkern.studies.families.kernels import CircuitKernels
from qkern.studies.field.entries import Candidate, Role
from qkern.studies.field.identity import Content


def twin_of_maps(kind: str, maps: Sequence[Candidate[CircuitKernels]]) -> Candidate | None:
    """One candidate for all of them. Many circuits have the same twin, which is tried once."""
    twins: dict[Hashable, CircuitKernels] = {}
    for candidate in maps:
        for family in candidate.families:
            twin = family.on_engine(Unentangled())
            twins.setdefault(_likeness(twin), twin)
    return _twin(kind, maps, list(twins.values()))


def twin_of_model(model: Candidate) -> Candidate | None:
    twins = [family.on_engine(Unentangled()) for family in model.families]
    return _twin(f"unentangled twin of {model.kind}", [model], list(filter(None, twins)))


def _twin(kind: str, originals: Sequence[Candidate], twins: Sequence[Family]) -> Candidate | None:
    if not twins:
        return None
    return Candidate(
        kind=kind,
        detail=originals[0].detail,
        side="classical",
        role=Role.TWIN,
        method="twin",
        families=[replace(twin, labels={"model": "twin"} | twin.labels) for twin in twins],
        width=originals[0].width,
        content=Content(Role.TWIN, [original.content for original in originals]),
    )


def _likeness(twin: CircuitKernels) -> Hashable:
    """Equal for twins that have the same kernels, as their values on a few rows show."""
    width = twin.preparation.width
    rows = np.random.default_rng(0).uniform(-1, 1, (4, width)) / width
    values = FidelityKernel(twin.feature_map, engine=twin.engine)(rows).round(12)
    outers = {outer._replace(subsystem_size=min(outer[0], width)) for outer in twin.outers}
    return twin.preparation, frozenset(outers), values.tobytes()
