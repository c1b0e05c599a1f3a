"""How the recommended model's score depends on the number of shots."""

from dataclasses import dataclass
from math import comb, isqrt

import numpy as np

from qkern.engines import Shots
from qkern.studies.folds import N_FOLDS
from qkern.studies.grid import Grid
from qkern.studies.quantum import search_map
from qkern.studies.summary import Setting
from qkern.studies.views import View

CURVE_ROWS = 500
_BUDGETS = (16, 128, 1024, 8192, 65_536)
_PAIRS = 100_000  # that the draws at one budget add up to, or else there is one draw
_MOST_DRAWS = 3
_MOST_OUTCOMES = 10_000_000  # over all rows and bases, unless the study itself samples


@dataclass(frozen=True)
class ShotScores:
    """Cross-validated on features that were prepared on all rows: only the trend is fair."""

    rows: int
    shots: list[int]
    scores: list[float]
    exact: float


def score_against_shots(
    view: View, grid: Grid, setting: Setting, own: int | None, seed: int
) -> ShotScores | None:
    """None where sampling would take far longer than the exact study did."""
    single, rows = grid.only(setting), len(view.X)
    feature_map, size = single.feature_map(setting), setting["subsystem_size"]
    n_qubits = feature_map.n_qubits(view.X.shape[1])
    outcomes = rows * 3**size * isqrt(comb(n_qubits, size)) * 2**n_qubits  # about
    if own is None and size < n_qubits and outcomes > _MOST_OUTCOMES:
        return None

    def score(engine: Shots | None) -> float:
        return float(search_map(view, single, feature_map, engine)[0, :N_FOLDS].mean())

    budgets = sorted({*_BUDGETS, own or _BUDGETS[0]})
    draws = range(min(_MOST_DRAWS, 1 + _PAIRS // rows**2))
    scores = [float(np.mean([score(Shots(shots, seed + k)) for k in draws])) for shots in budgets]
    return ShotScores(rows, budgets, scores, score(None))
