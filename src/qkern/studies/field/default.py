"""The field of a nested study: its quantum side, and the classical side that answers it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from qkern.studies.families.base import Preparation
from qkern.studies.families.baselines import BASELINES, standard_baselines
from qkern.studies.families.kernels import CircuitKernels
from qkern.studies.field.circuits import map_candidates
from qkern.studies.field.draft import Draft
from qkern.studies.field.entries import Candidate, Role
from qkern.studies.field.own import own_candidates
from qkern.studies.field.trained import trained_circuits, trained_lengths
from qkern.studies.field.twins import twin_of_maps, twin_of_model


def default_candidates(draft: Draft) -> list[Candidate]:
    maps, models = map_candidates(draft), list(own_candidates(draft, "quantum"))
    if draft.options.effort == "thorough":
        for width in draft.widths:
            models += trained_circuits(draft, width, maps)
    quantum = draft.on_engine([*maps, *models])
    twins = filter(None, map(twin_of_model, models))
    return [*quantum, *classical_side(draft, quantum, maps), *twins]


def classical_side(
    draft: Draft, quantum: Sequence[Candidate], maps: Sequence[Candidate[CircuitKernels]]
) -> Iterator[Candidate]:
    """The baselines at every width that the quantum side has, the user's models, and the twins."""
    widths = sorted(
        {*draft.widths, *(c.width for c in quantum if c.width), draft.features.available}
    )
    for width in widths:
        yield from _baselines(draft, width)
    yield from own_candidates(draft, "classical")
    if draft.options.effort == "thorough":
        yield from (trained_lengths(draft, width) for width in draft.widths)
    kind = "unentangled twins" if len(draft.options.maps) > 1 else "unentangled twin"
    for width in widths:
        at_width = [candidate for candidate in maps if candidate.width == width]
        if twin := twin_of_maps(kind, at_width):
            yield twin


def _baselines(draft: Draft, width: int) -> Iterator[Candidate]:
    is_free = draft.options.widths is None
    compared = is_free or width < draft.features.available or width in draft.widths
    baselines = standard_baselines(Preparation(width), draft.regression, draft.seed)
    for method, family in baselines.items():
        yield draft.candidate(
            BASELINES[method],
            width,
            [replace(family, labels=draft.classical_labels(method, width))],
            side="classical",
            role=Role.BASELINE,
            method=method,
            compared=compared,
        )
