"""What an estimator's precision and mitigation mean in shots. The rules are IBM Runtime's."""

from math import ceil
from statistics import mean
from typing import Any, NamedTuple

import numpy as np

from qkern.engines.sampled.providers import kind_of, option, twirling_split
from qkern.errors import InputError

_USUAL_PRECISION = 1 / 64  # Runtime's, where the options set none
_USUAL_NOISE_FACTORS = (1, 3, 5)
_USUAL_OVERHEAD = 100  # Runtime's limit on error cancellation, as a factor on the shots


class Resilience(NamedTuple):
    """The work that an estimator does for one circuit whose observables share a basis."""

    shots: int  # for each variant, once twirling has rounded them up
    variants: int = 1  # one for each factor by which the noise is amplified
    stretch: float = 1.0  # bound on the variants' mean duration, relative to the circuit's
    calibration_shots: int = 0  # in each job, to measure the readout's errors

    @staticmethod
    def of(estimator: Any, shots: int) -> Resilience:
        """Level 1 twirls measurements and corrects readout. Level 2 also extrapolates the noise."""
        settings = getattr(getattr(estimator, "options", None), "resilience", None)
        if settings is None:
            return Resilience(shots)

        def chosen(path: str, default: Any) -> Any:
            value = option(estimator, path)
            return default if value is None else value

        level = chosen("resilience_level", 1)
        corrects = chosen("resilience.measure_mitigation", level >= 1)
        extrapolates = chosen("resilience.zne_mitigation", level >= 2)
        cancels = chosen("resilience.pec_mitigation", False)
        folds = extrapolates and chosen("resilience.zne.amplifier", "gate_folding") != "pea"
        is_twirled = (
            corrects
            or cancels
            or (extrapolates and not folds)
            or chosen("twirling.enable_measure", level >= 1)
            or chosen("twirling.enable_gates", level >= 2)
        )
        draws, each = twirling_split(estimator, shots) if is_twirled else (1, shots)
        learning = chosen("resilience.measure_noise_learning.num_randomizations", draws)
        if cancels:  # Its true overhead depends on the learned noise, so this is an upper bound.
            if settings.pec.max_overhead is None:
                raise InputError(
                    "Without a limit on error cancellation, the size of a job cannot be known. Set "
                    "the estimator's option resilience.pec.max_overhead."
                )
            draws = ceil(draws * chosen("resilience.pec.max_overhead", _USUAL_OVERHEAD))
        factors = settings.zne.noise_factors if extrapolates else [1]
        if not isinstance(factors, list | tuple):
            factors = _USUAL_NOISE_FACTORS
        return Resilience(
            shots=draws * each,
            variants=len(factors),
            stretch=mean(factors) if folds else 1.0,
            calibration_shots=learning * each if corrects else 0,
        )


def own_shots(estimator: Any) -> int | None:
    """The shots that an estimator takes when it is given no precision, or None if it is exact."""
    if shots := option(estimator, "default_shots"):
        return int(shots)
    precision = getattr(estimator, "default_precision", option(estimator, "default_precision"))
    if precision is None and hasattr(getattr(estimator, "options", None), "resilience"):
        precision = _USUAL_PRECISION
    return ceil(1 / precision**2) if precision else None


def standard_errors(estimator: Any, pub_result: Any) -> np.ndarray:
    """The standard error of each value in an estimator's result."""
    data = pub_result.data
    if kind_of(estimator) == ("qiskit", "StatevectorEstimator"):  # It adds noise, but states none.
        return np.full(data.evs.shape, pub_result.metadata["target_precision"])
    # Under twirling, Runtime's `stds` is the spread of what may be as few as two randomisations.
    return getattr(data, "ensemble_standard_error", data.stds)
