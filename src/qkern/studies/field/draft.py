"""A field in the making."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from qkern.data.examples import Examples
from qkern.errors import InputError
from qkern.studies.families.base import Family, Preparation, Setting
from qkern.studies.features import Features
from qkern.studies.field.entries import Candidate, Entry, Field, Role, Side
from qkern.studies.field.identity import Content
from qkern.studies.options import FEW_FEATURES, Options

UNSCALED = "circuits on unscaled features"
#: The columns of the trials that are no axis of a setting, besides the geometric differences.
RESERVED_COLUMNS = {"study", "repeat", "fold", "stage", "candidate", "cv_score", "test_score"}


@dataclass(frozen=True)
class Draft:
    """What candidates are made from, and what has been left out so far.

    No kernel is left out for the table's rows, so that more of them never mean fewer kernels.
    """

    options: Options
    examples: Examples
    features: Features
    usual_widths: tuple[int | None, ...] = (FEW_FEATURES, None)
    omitted: list[Entry] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def seed(self) -> int:
        return int(self.options.seed)

    @property
    def regression(self) -> bool:
        return self.examples.is_numeric

    @property
    def standardizes(self) -> bool:
        """Whether the preprocessing standardises the columns, which might be left as they are."""
        return self.options.preparation not in ("pca", "none")

    @property
    def widths(self) -> list[int]:
        """The numbers of features at which the sides are compared."""
        available = self.features.available
        if self.options.preparation == "none":
            if any(width and width < available for width in self.options.widths or []):
                raise InputError("Without preprocessing, no features can be chosen. Ask for all.")
            return [available]
        asked = self.options.widths or self.usual_widths
        return sorted({min(int(width or available), available) for width in asked})

    def preparations(self, width: int) -> list[Preparation]:
        """Circuits also get the features as they are, if those could be angles already."""
        if not self.standardizes:
            return [Preparation(width)]
        if columns := self.features.not_angles:
            reason = (
                "Features are tried unscaled only where every column could hold angles, and "
                f"{columns[0]!r} holds text or many values beyond 2π."
            )
            self.leave_out(UNSCALED, Role.MAP, None, reason)
            return [Preparation(width)]
        return [Preparation(width), Preparation(width, standardized=False)]

    def detail(self, width: int) -> str:
        if width == 1:
            return "1 feature"
        return (
            f"all {width:,} features" if width == self.features.available else f"{width:,} features"
        )

    def classical_labels(self, model: str, width: int | None) -> Setting:
        """Where fewer features are tried too, the trials mark a model that has all of them."""
        has_more = width == self.features.available and self.widths[0] < self.features.available
        return {"model": model, "features": "all" if has_more else "same"}

    def candidate(
        self, kind: str, width: int, families: Sequence[Family], **more: Any
    ) -> Candidate:
        """One at a width. Unless its ``content`` is given, that is all that its families hold."""
        if "content" not in more:
            more["content"] = Content(families)
        return Candidate(
            kind=kind, detail=self.detail(width), width=width, families=families, **more
        )

    def leave_out(
        self, name: str, role: Role, width: int | None, reason: str, side: Side = "quantum"
    ) -> None:
        entry = Entry(name=name, side=side, role=role, width=width, reason=reason)
        if entry not in self.omitted:
            self.omitted.append(entry)

    def on_engine(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        """The same candidates, with their circuits on the study's engine."""
        engine = self.options.sampler
        if engine == "auto":
            return list(candidates)
        moved = {family: family.on_engine(engine) for c in candidates for family in c.families}
        if not any(moved.values()):
            raise InputError("The engine or the shots have no effect on models without circuits.")
        return [replace(c, families=[moved[f] or f for f in c.families]) for c in candidates]

    def finish(self, candidates: list[Candidate]) -> Field:
        names = [candidate.name for candidate in candidates]
        if repeated := [name for name in names if names.count(name) > 1]:
            raise InputError(f"Two models are named {repeated[0]!r}.")
        for candidate in candidates:
            if taken := RESERVED_COLUMNS.intersection(candidate.settings):
                raise InputError(
                    f"The trials have a column {min(taken)!r} of their own, so {candidate.name!r} "
                    "cannot have an axis of that name. Rename the parameter."
                )
        widest_first = sorted(self.omitted, key=lambda entry: -(entry.width or 0))
        return Field(candidates, widest_first, self.notes)


def scaling_label(preparation: Preparation, among: Sequence[Preparation]) -> Setting:
    """What tells a preparation from the others that a candidate tries."""
    labels: Setting = {}
    if len({other.width for other in among}) > 1:
        labels["n_features"] = preparation.width
    if len({other.standardized for other in among}) > 1:
        labels["scaling"] = "standardised" if preparation.standardized else "as given"
    return labels
