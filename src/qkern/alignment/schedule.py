"""How much training is to be done, and so how many circuits it will take."""

from bisect import bisect
from collections import Counter
from dataclasses import dataclass
from math import ceil, comb

from qkern.checks import check_choice, check_count
from qkern.errors import InputError
from qkern.kernels.circuit_counts import CircuitCounts

_DEFAULT_ROWS = 16
_DEFAULT_SPSA_ROWS = 11  # halves the circuits for SPSA, which is what a device runs and charges for
_CHECKS = 3  # per run, after the one of its starting weights
_PATIENT_INTERVAL = 10  # steps between checks that may stop the run
_CHECK_SHARE = 0.15  # of the circuits that the steps take
_MOST_CHECKED_ROWS = 512


@dataclass(frozen=True)
class Schedule:
    size: int
    n_subsamples: int
    steps: int
    exact: bool  # exact gradients, in place of SPSA's estimates
    keep: str
    runs: int
    patience: int | None

    @staticmethod
    def of(
        n_rows: int,
        n_classes: int,
        exact: bool,
        subsample_size: int | str | None,
        n_subsamples: int,
        steps: int,
        keep: str,
        restarts: int,
        patience: int | None,
    ) -> Schedule:
        schedule = Schedule(
            size=checked_size(subsample_size, n_rows, n_classes, exact=exact),
            n_subsamples=check_count("n_subsamples", n_subsamples),
            steps=check_count("steps", steps),
            exact=exact,
            keep=check_choice("keep", keep, ("checked", "last", "lowest")),
            runs=1 + check_count("restarts", restarts, least=0),
            patience=None if patience is None else check_count("patience", patience),
        )
        if (patience and keep != "checked") or (restarts and keep == "last"):
            raise InputError(
                f"With keep={keep!r} there is nothing to judge a stop or a restart by."
            )
        return schedule

    @property
    def interval(self) -> int:
        return _PATIENT_INTERVAL if self.patience else ceil(self.steps / _CHECKS)

    def fixed_size(self, counts: CircuitCounts, n_rows: int) -> int:
        """Count the rows that the checks' circuits pay for, or a sub-sample's if that is more."""
        each = _CHECK_SHARE * self.steps * self._step_circuits(counts) / self._checks
        sizes = range(1, min(n_rows, _MOST_CHECKED_ROWS) + 1)
        return max(self.size, bisect(sizes, each, key=counts.gram))

    def calls(self, counts: CircuitCounts, n_rows: int) -> Counter[int]:
        """How many calls of each number of circuits an engine gets, if no run stops early."""
        calls = Counter({self._step_circuits(counts): self.runs * self.steps})
        if self.keep == "checked":
            calls[counts.gram(self.fixed_size(counts, n_rows))] += self.runs * self._checks
        return calls

    @property
    def _checks(self) -> int:
        return 1 + ceil(self.steps / self.interval)

    def _step_circuits(self, counts: CircuitCounts) -> int:
        size = self.size
        more = counts.gradient(size, comb(size, 2)) if self.exact else counts.gram(size)
        return self.n_subsamples * (counts.gram(size) + more)


def checked_size(size: int | str | None, n_rows: int, n_classes: int, exact: bool = True) -> int:
    """The rows of a sub-kernel that a ``subsample_size`` stands for."""
    if size == "auto":
        size = min(n_rows, max(_DEFAULT_ROWS if exact else _DEFAULT_SPSA_ROWS, 2 * n_classes))
    size = n_rows if size is None else check_count("subsample_size", size)
    if size > n_rows:
        raise InputError(f"subsample_size is {size:,}, but the data have only {n_rows:,} rows.")
    if size < 2 and n_classes == 1:
        raise InputError("subsample_size is 1, and a sub-kernel needs two rows.")
    if size < n_classes:
        message = f"subsample_size is {size}, too few to hold all {n_classes} classes."
        if n_classes > 10:
            message += " If y is a quantity, use loss='likelihood'."
        raise InputError(message)
    return size
