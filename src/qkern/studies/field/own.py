"""The candidates of the user's own kernels, estimators and measurements."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from sklearn.base import clone, is_classifier, is_regressor
from sklearn.compose import ColumnTransformer
from sklearn.model_selection import ParameterGrid
from sklearn.pipeline import Pipeline

from qkern.checks import check_number
from qkern.circuits import as_feature_map
from qkern.data.audit import Caution
from qkern.data.preparation import Preprocessor
from qkern.errors import InputError
from qkern.kernels import Kernel
from qkern.studies.answers import computing_config
from qkern.studies.families.base import Family, Preparation, Setting, usual_Cs
from qkern.studies.families.own import Estimator, OwnKernel, is_noisy, quantum_kernels
from qkern.studies.families.precomputed import Precomputed
from qkern.studies.field.circuits import OWN_SECONDS, TimeLimit, at_depth
from qkern.studies.field.draft import Draft, scaling_label
from qkern.studies.field.entries import Candidate, Role, Side
from qkern.studies.field.grid import as_labels
from qkern.studies.field.identity import Content


def own_candidates(draft: Draft, side: Side) -> Iterator[Candidate]:
    """From kernels, estimators, pairs of one of those and a grid, and `Precomputed`."""
    models = draft.options.quantum if side == "quantum" else draft.options.classical
    for name, given in (models or {}).items():
        labels = draft.classical_labels(name, None) if side == "classical" else {}
        if isinstance(given, Precomputed):
            family, notes = given.family(draft.examples.has_label, draft.regression)
            draft.notes.extend(notes)
            families = [replace(family, labels=labels)]
            yield Candidate(
                kind=name, side=side, role=Role.OWN, families=families, content=Content(families)
            )
            continue
        model, grid = given if isinstance(given, tuple) and len(given) == 2 else (given, {})
        try:
            found = [
                (made, replace(family, labels=labels | family.labels))
                for made, family in _families(draft, name, side, model, grid)
            ]
        except (TypeError, ValueError) as error:
            raise InputError(f"The model {name!r} cannot be used: {error}") from error

        draft.notes.extend(_note_on_features(draft, name, found))
        by_width = defaultdict(list)
        for made, family in found:
            by_width[family.preparation and family.preparation.width].append((made, family))
        if draft.options.widths and len(by_width) > 1:  # It competes at each of the user's widths.
            for width, own in by_width.items():
                yield _candidate(
                    draft, name, side, own, detail=draft.detail(width) if width else ""
                )
        else:
            yield _candidate(draft, name, side, found, detail="")


def _candidate(
    draft: Draft, name: str, side: Side, found: list[tuple[Any, Family]], detail: str
) -> Candidate:
    widest = found[-1][1].preparation
    qubits = [
        as_feature_map(kernel.feature_map).n_qubits(family.preparation.width)
        for model, family in found
        if family.preparation and not isinstance(model, Pipeline)
        for kernel in quantum_kernels(model)
    ]
    # The labels are left out, since the text of a function holds its address.
    described = [(model, family.preparation, family.Cs) for model, family in found]
    given = None if all(family.preparation for _, family in found) else draft.examples.given
    return Candidate(
        kind=name,
        detail=detail,
        side=side,
        role=Role.OWN,
        families=[family for _, family in found],
        width=widest and widest.width,
        n_qubits=max(qubits, default=None),
        content=Content(described, computing_config(), given),
    )


def _families(
    draft: Draft, name: str, side: Side, model: Any, grid: Any
) -> Iterator[tuple[Any, Family]]:
    """The model at each point of its grid, with a family for each way to prepare its features."""
    is_kernel = not hasattr(model, "fit")
    if is_kernel and not callable(model):
        raise InputError(
            "It must be a kernel, an estimator, a pair of one of those and a grid of its "
            f"parameters, or qk.Precomputed. It is {model!r}."
        )
    if not is_kernel and (is_classifier if draft.regression else is_regressor)(model):
        kind = "a quantity" if draft.regression else "classes"
        raise InputError(f"The label holds {kind}, which {model!r} does not predict.")
    if side == "quantum" or not is_kernel:  # A failure to copy must show before the search.
        model = clone(model, safe=False)
    Cs = usual_Cs(draft.regression)
    if is_kernel and isinstance(grid, Mapping) and "C" in grid:
        Cs = sorted({check_number("C", C, positive=True) for C in grid["C"]})
        grid = {axis: values for axis, values in grid.items() if axis != "C"}
    points = list(ParameterGrid(grid))
    names = dict.fromkeys(axis for point in points for axis in point)
    labels = {axis: iter(as_labels([p[axis] for p in points if axis in p])) for axis in names}
    for point in points:
        made = clone(model).set_params(**point) if point else model
        shown = {axis: next(labels[axis]) for axis in point}
        for preparation, scaling in _inputs(draft, made, name, shown, side):
            common: dict[str, Any] = {"preparation": preparation, "labels": scaling | shown}
            if is_kernel:
                yield made, OwnKernel(kernel=made, Cs=Cs, noisy=is_noisy(made), **common)
            else:
                yield made, Estimator(estimator=made, **common)


def _inputs(
    draft: Draft, model: Any, name: str, point: Setting, side: Side
) -> list[tuple[Preparation | None, Setting]]:
    """Each form in which a model gets the rows, with the labels that tell it from the others."""
    if _takes_table(draft, model):
        _refuse_slow_circuits(draft, model)
        return [(None, {})]
    widths, too_slow = _widths(draft, model)
    for width in too_slow:
        reason = "A circuit on that many features would be too slow, unless you fix n_features."
        left_out = at_depth(f"{name}, {draft.detail(width)}", point)
        draft.leave_out(left_out, Role.OWN, width, reason, side)
    preparations = _preparations(draft, model, widths)
    return [(own, scaling_label(own, preparations)) for own in preparations]


def _takes_table(draft: Draft, model: Any) -> bool:
    """One of qkern's kernels never does, and a pipeline that prepares its own columns always."""
    if isinstance(model, Pipeline) and isinstance(model[0], ColumnTransformer | Preprocessor):
        return True
    return draft.options.widths is None and not isinstance(model, Kernel)


def _refuse_slow_circuits(draft: Draft, model: Any) -> None:
    """A pipeline may well reduce the columns before its circuit, and so cannot be judged."""
    width, limit = draft.examples.table.shape[1], TimeLimit(OWN_SECONDS, draft.options.engine)
    kernels = [] if isinstance(model, Pipeline) else quantum_kernels(model)
    if any(limit.cost(kernel, width) > 1 for kernel in kernels):
        raise InputError(
            f"It gets all {width:,} columns, and its circuit cannot take those quickly enough for "
            "a search. Fix n_features, or give its kernel alone, which gets prepared features."
        )


def _note_on_features(draft: Draft, name: str, found: list[tuple[Any, Family]]) -> list[str]:
    model, family = found[0]
    if family.preparation is None and (columns := list(draft.examples.identifiers)):
        return [
            Caution(
                f"Check that {name!r} ignores {', '.join(map(repr, columns))}. It gets the table "
                "as you passed it, and such columns can give the label away. Drop them, or start "
                f"its pipeline with qk.Preprocessor(ignore={columns!r})."
            )
        ]
    if family.preparation is not None and not isinstance(model, Kernel):
        return [f"As n_features is fixed, {name!r} got prepared features and not the table itself."]
    return []


def _widths(draft: Draft, model: Any) -> tuple[list[int], list[int]]:
    """The numbers of features that a model gets, and those at which it would be too slow."""
    kernels, fixed = quantum_kernels(model), draft.options.widths
    widths, too_slow = draft.widths if fixed or kernels else draft.widths[-1:], []
    for kernel in kernels:
        if own := as_feature_map(kernel.feature_map).search_space().n_features:
            return [min(own, draft.features.available)], []
        if not fixed:
            limit = TimeLimit(OWN_SECONDS, draft.options.engine)
            costs = {width: limit.cost(kernel, width) for width in widths}
            too_slow += [width for width in widths if costs[width] > max(1, min(costs.values()))]
            widths = [width for width in widths if width not in too_slow]
    return widths, too_slow


def _preparations(draft: Draft, model: Any, widths: Sequence[int]) -> list[Preparation]:
    if isinstance(model, Pipeline):  # It has its own scaling.
        return [Preparation(width, standardized=False) for width in widths]
    if quantum_kernels(model):
        return [found for width in widths for found in draft.preparations(width)]
    return [Preparation(width) for width in widths]
