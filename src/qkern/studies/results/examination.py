"""What Gram matrices say about a study's kernels, beyond their scores. None of it is optimised."""

from collections.abc import Callable, Sequence
from functools import cache
from math import comb, isqrt

import numpy as np
import pandas as pd
from sklearn.base import clone

from qkern.diagnostics import ClassicalFamily, NearestKernel, concentration
from qkern.engines import Engine, Shots
from qkern.kernels import ProjectedKernel
from qkern.studies.contest.contest import Contest
from qkern.studies.families.base import Family, Preparation
from qkern.studies.families.kernels import simulation_seconds
from qkern.studies.field.entries import Candidate, Choice, Role
from qkern.studies.results.diagnosis import Diagnosis, ShotScores, profile
from qkern.studies.results.summary import Geometry
from qkern.studies.splits import Split

DIAGNOSED_ROWS = 1000
SURVEYED_ROWS = 200
MOST_SURVEYED = 36  # Gram matrices
_BINS = 50
_BUDGETS = (16, 128, 1024, 8192, 65_536)
# Shots are drawn again, for each budget, until the draws add up to this many pairs of rows.
_PAIRS = 100_000
_MOST_DRAWS = 3
_MOST_OUTCOMES = 2_000_000  # over all rows and bases, unless the study itself samples
_MOST_SECONDS = 0.1  # to simulate the rows once
_MOST_LISTED_QUBITS = 13  # Past this, one-qubit values are drawn without listing every outcome.


def without_shots(family: Family, engine: Engine | str) -> Family:
    """Their noise alone inflates a geometric difference a hundredfold."""
    if not family.noisy:
        return family
    return family.on_engine(engine.engine if isinstance(engine, Shots) else "auto") or family


def diagnose(
    contest: Contest,
    choice: Choice,
    engine: Engine | str,
    reference: Callable[[np.ndarray, np.ndarray], NearestKernel],
) -> tuple[Geometry, Diagnosis] | None:
    """The recommended kernel beside its classical ``reference``, if the model has a kernel."""
    family, setting = choice.locate()
    family, position = without_shots(family, engine), setting // family.path_length
    features = family.preparation or Preparation(contest.features.available)
    split = contest.whole_split(features, DIAGNOSED_ROWS)
    own = split if family.preparation else contest.whole_split(None, DIAGNOSED_ROWS)
    if (gram := next(family.grams(own, [position]), None)) is None:
        return None
    signal = None
    if family.noisy:
        values, vectors = np.linalg.eigh(gram)
        noise = min(-values[0], values[-1] / 2)  # It reaches about as far above zero as below.
        gram = (vectors * np.where(values > 0, values, 0)) @ vectors.T
        signal = (vectors * np.where(values > noise, values, 0)) @ vectors.T

    classical, found = ClassicalFamily(split.X), reference(split.X, gram)
    nearest, difference = classical.gram(found.kernel, found.gamma), found.difference
    is_noise = (
        signal is not None
        and classical.nearest(signal).difference.value < difference.value / 2**0.5
    )
    geometry = Geometry(
        **vars(difference),
        kernel=found.kernel,
        gamma=found.gamma,
        sqrt_n=len(gram) ** 0.5,
        is_noise=is_noise,
    )

    size, overlaps = None, gram / (gram.diagonal().max() or 1.0)
    if isinstance(kernel := family.quantum_kernel(position), ProjectedKernel):
        overlaps = clone(kernel).set_params(basis="inner", alpha="mean")(split.X)
        if kernel.subsystem_size < kernel.program(features.width).n_qubits:
            size = kernel.subsystem_size
    overlaps = overlaps.clip(0, 1)
    return geometry, Diagnosis(
        quantum=profile(gram, split.y),
        classical=profile(nearest, split.y),
        concentration=concentration(overlaps, size),
        histogram=np.histogram(overlaps[np.triu_indices(len(gram), 1)], _BINS, (0, 1))[0].tolist(),
        shot_scores=None,
    )


def survey(contest: Contest, candidate: Candidate, engine: Engine | str) -> pd.DataFrame:
    """For each setting of a map, the geometric difference from the nearest classical kernel.

    It is NaN where it is not reliable, and of many kernels outside a random sample.
    """
    if candidate.role != Role.MAP:
        return pd.DataFrame(index=candidate.settings.index)
    length = candidate.families[0].path_length
    found = np.full(len(candidate.settings) // length, np.nan)
    rng = np.random.default_rng(contest.seed)
    is_chosen = np.isin(np.arange(len(found)), rng.permutation(len(found))[:MOST_SURVEYED])

    @cache
    def prepared(preparation: Preparation) -> tuple[Split, ClassicalFamily]:
        split = contest.whole_split(preparation, SURVEYED_ROWS)
        return split, ClassicalFamily(split.X, survey=True)

    for family, span in zip(candidate.families, candidate.spans, strict=True):
        first, (split, classical) = span.start // length, prepared(family.preparation)
        kernels = np.flatnonzero(is_chosen[first : span.stop // length]).tolist()
        grams = without_shots(family, engine).grams(split, kernels)
        for kernel, gram in zip(kernels, grams, strict=False):
            difference = classical.nearest(gram).difference
            found[first + kernel] = difference.value if difference.reliable else np.nan
    return pd.DataFrame({"gd_nearest": found.repeat(length)})


def score_against_shots(
    choice: Choice, splits: Sequence[Split], engine: Engine | str, seed: int, held_out: float | None
) -> ShotScores | None:
    """A map's score at several numbers of shots, or None if sampling would take far too long.

    Shots harm some settings far more than others, so the recommended one itself is sampled. It was
    chosen on all rows, and so only its losses count. They are taken from any ``held_out`` score.
    """
    family, setting = choice.locate()
    own = engine if isinstance(engine, Shots) else Shots(_BUDGETS[0], engine=engine)
    rows = max(len(split.y) for split in splits)
    if own is not engine and not _is_quick_to_sample(choice, rows):
        return None

    def score(engine: Engine | str) -> float:
        scores, moved = [], family.on_engine(engine) or family
        for split in splits:
            wanted = np.zeros((len(family.settings()), len(split.fits)), bool)
            wanted[setting] = True
            scores += moved.score(split, wanted)
        return float(np.nanmean(scores))

    def sampled(shots: int, draw: int) -> Shots:
        return Shots(**own.get_params(deep=False) | {"shots": shots, "random_state": seed + draw})

    budgets = sorted({*_BUDGETS, own.shots})
    draws = range(min(_MOST_DRAWS, 1 + _PAIRS // (len(splits) * rows**2)))
    scores = [float(np.mean([score(sampled(shots, k)) for k in draws])) for shots in budgets]
    exact = score(own.engine)
    optimism = 0.0 if held_out is None else exact - held_out
    return ShotScores(
        rows=rows,
        shots=budgets,
        scores=[found - optimism for found in scores],
        exact=exact - optimism,
        held_out=held_out is not None,
    )


def _is_quick_to_sample(choice: Choice, rows: int) -> bool:
    if (circuit := choice.candidate.quantum_kernel(choice.position)) is None:
        return False
    kernel, width = circuit
    n = kernel.program(width).n_qubits
    size = kernel.measured_qubits(n)
    is_simple = size == n or (size == 1 and n > _MOST_LISTED_QUBITS)
    outcomes = 0 if is_simple else rows * 3**size * isqrt(comb(n, size)) * 2**n  # roughly
    return (
        outcomes <= _MOST_OUTCOMES and simulation_seconds(choice.locate()[0], rows) < _MOST_SECONDS
    )
