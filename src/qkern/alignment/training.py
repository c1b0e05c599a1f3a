"""The training loop: sub-sample, estimate the gradient, step, and now and then check."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from math import inf, nan
from typing import NamedTuple

import numpy as np

from qkern.alignment.carrying import CarriedSample
from qkern.alignment.goal import Goal
from qkern.alignment.objective import Objective
from qkern.alignment.optimizers import Optimizer, spsa_estimate
from qkern.alignment.schedule import Schedule


class Step(NamedTuple):
    """A row of the history."""

    restart: int
    step: int  # from 1
    loss: float  # on the step's sub-samples, before its update
    checked_loss: float  # on the fixed rows after the update, or NaN without a check
    queries: int  # all circuits so far
    weights: np.ndarray  # after the update


@dataclass
class Trainer:
    """Runs from one or more starting weights, and the best weights that they found.

    The lowest loss on a sub-sample marks a lucky sub-sample, not good weights. So a few
    checkpoints are scored on one fixed set of rows, which is the same for all runs.
    """

    objective: Objective
    goal: Goal
    schedule: Schedule
    optimizer: Optimizer
    rng: np.random.Generator
    best: np.ndarray
    best_loss: float = inf
    _unchecked: np.ndarray | None = field(default=None, init=False)

    def __post_init__(self) -> None:
        self._sampler = self.goal.sampler(self.rng)
        size = self.schedule.fixed_size(self.objective.counts, len(self.goal.targets))
        self._fixed = self.goal.sampler(self.rng).draw(size)[None]

    def run(self, restart: int, weights: np.ndarray) -> Iterator[Step]:
        schedule, optimizer = self.schedule, self.optimizer
        rule = optimizer.new_rule()
        record = self._check(weights)
        stale_checks = 0
        carried = self._carried_samples()
        for step in range(1, schedule.steps + 1):
            loss, gradient = self._estimate(weights, carried)
            if schedule.keep == "lowest":
                self._offer(weights, loss)
            change = optimizer.rate((step - 1) / schedule.steps) * rule(gradient)
            self._unchecked = weights = weights - change
            is_last = step == schedule.steps or np.linalg.norm(change) < optimizer.tolerance
            checked = nan
            if is_last or step % schedule.interval == 0:
                checked = self._check(weights)
                if checked < record:
                    record, stale_checks = checked, 0
                else:
                    stale_checks += 1
            yield Step(
                restart=restart,
                step=step,
                loss=loss,
                checked_loss=checked,
                queries=self.objective.queries,
                weights=weights,
            )
            if is_last or stale_checks == schedule.patience:
                return

    def finish(self) -> np.ndarray:
        """The weights to keep. After a stop between checks, the latest ones get their chance."""
        if self._unchecked is not None:
            self._check(self._unchecked)
        return self.best

    def _estimate(
        self, weights: np.ndarray, carried: list[CarriedSample]
    ) -> tuple[float, np.ndarray]:
        schedule = self.schedule
        if carried:
            batches = np.array([sample.rows for sample in carried])
        else:
            draws = range(schedule.n_subsamples)
            batches = np.array([self._sampler.draw(schedule.size) for _ in draws])
        if schedule.exact:
            return self.objective.value_and_gradient(batches, weights)

        def losses(points: np.ndarray) -> np.ndarray:
            grams = self.objective.grams(batches, points)
            for sample, above, below in zip(carried, *grams, strict=False):
                sample.renew(above, below)
            return self.objective.values_from(batches, grams)

        return spsa_estimate(losses, weights, self.optimizer.perturbation, self.rng)

    def _carried_samples(self) -> list[CarriedSample]:
        """The sub-samples that a run starts from, or none if each step draws its own."""
        schedule, strata = self.schedule, self.goal.strata
        if schedule.exact or not self.optimizer.carries or schedule.size == len(strata):
            return []
        return [
            CarriedSample(self._sampler, strata, schedule.size)
            for _ in range(schedule.n_subsamples)
        ]

    def _check(self, weights: np.ndarray) -> float:
        loss = nan
        if self.schedule.keep == "last":
            self.best = weights
        elif self.schedule.keep == "checked":
            loss = float(self.objective.values(self._fixed, weights[None])[0])
            self._offer(weights, loss)
        self._unchecked = None
        return loss

    def _offer(self, weights: np.ndarray, loss: float) -> None:
        if loss < self.best_loss:
            self.best, self.best_loss = weights, loss
