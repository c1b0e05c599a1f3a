"""A study's field: the candidates that it tries, and a record of those and of what it left out."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from qkern.kernels import QuantumKernel
from qkern.studies.families.base import Family, Setting
from qkern.studies.field.identity import Content

Side = Literal["quantum", "classical"]


class Role(StrEnum):
    MAP = "map"  # the projected kernels of a feature map
    TRAINED = "trained"  # a kernel that learns from the labels
    TWIN = "twin"
    BASELINE = "baseline"
    OWN = "own"  # the user's kernel, estimator or measurements
    PLAN = "plan"


@dataclass(frozen=True, kw_only=True)
class Entry:
    """A candidate as the result records it, or something that was left out for a ``reason``."""

    name: str
    side: Side
    role: Role
    width: int | None  # None for a model that takes the user's table
    method: str | None = None  # qkern's name for a built-in map or model, such as "zz" or "rbf"
    digest: str | None = None
    reason: str | None = None


@dataclass(frozen=True, kw_only=True, eq=False)
class Candidate[Kind: Family]:
    """One row of the leaderboard: a kind of model, tuned over the settings of its families."""

    kind: str  # such as "ZZ map", which is the same at every width
    detail: str = ""  # what tells it from the others of its kind
    side: Side
    role: Role
    method: str | None = None
    families: Sequence[Kind]
    width: int | None = None
    n_qubits: int | None = None
    content: Content | None = None  # all that its scores depend on, besides the rows and engine
    compared: bool = True  # It counts towards its side's score.
    #: Settings that differ on this axis do not knock each other out of a race.
    league_axis: str | None = None
    #: Of settings that tie, the one that needs the least device time is recommended.
    prefers_cheap: bool = True

    @property
    def name(self) -> str:
        """As the user reads it: "ZZ map, all 12 features"."""
        return f"{self.kind}, {self.detail}" if self.detail else self.kind

    @property
    def entry(self) -> Entry:
        return Entry(
            name=self.name,
            side=self.side,
            role=self.role,
            width=self.width,
            method=self.method,
            digest=None if self.content is None else self.content.digest,
        )

    @cached_property
    def settings(self) -> pd.DataFrame:
        return pd.DataFrame(self._records)

    @cached_property
    def spans(self) -> list[slice]:
        """Where each family's settings lie among all."""
        edges = np.cumsum([0, *(len(family.settings()) for family in self.families)]).tolist()
        return list(map(slice, edges[:-1], edges[1:], strict=True))

    @cached_property
    def _records(self) -> list[Setting]:
        return [family.labels | own for family in self.families for own in family.settings()]

    def setting(self, index: int) -> Setting:
        """Without the axes that do not apply to it."""
        return {name: value for name, value in self._records[index].items() if not pd.isna(value)}

    def locate(self, index: int) -> tuple[Kind, int]:
        """A setting's family, and its position there."""
        pairs = zip(self.families, self.spans, strict=True)
        return next((family, index - span.start) for family, span in pairs if index < span.stop)

    def quantum_kernel(self, index: int) -> tuple[QuantumKernel, int] | None:
        """A setting's kernel and its number of features, if the kernel is one circuit's."""
        family, setting = self.locate(index)
        kernel = family.quantum_kernel(setting // family.path_length)
        if kernel is None or family.preparation is None:
            return None
        return kernel, family.preparation.width


class Choice(NamedTuple):
    """One setting of one candidate."""

    candidate: Candidate
    position: int

    def locate(self) -> tuple[Family, int]:
        return self.candidate.locate(self.position)


class Field(NamedTuple):
    candidates: list[Candidate]
    omitted: list[Entry]
    notes: list[str]
