"""How large a program's bonds will grow, and how long its chains will take.

Small angles keep bonds far under what the gates allow, so only a trial run tells. The trial is
limited by a count of its work and not by a clock, so that it ends at the same gate on every call.
"""

from math import log2
from typing import NamedTuple

import numpy as np

from qkern.circuits import Program
from qkern.engines.base import Job
from qkern.engines.blocks import SECONDS_A_PRODUCT
from qkern.engines.mps.overlaps import staircase_work
from qkern.engines.mps.routing import route
from qkern.engines.mps.simulation import Chain, Evolving, Limits, batch_size
from qkern.engines.paulis import pauli_counts

_MOST_PRODUCTS = 1.5e9  # in a trial run, which take about two seconds


class Forecast(NamedTuple):
    bonds: np.ndarray  # at the end of the program
    reached: int  # the largest bond that the trial run met
    chain: Chain | None  # the trial's states, if it ran to the end

    @property
    def largest(self) -> float:
        return max(self.reached, self.bonds.max())


def forecast(program: Program, angles: np.ndarray, limits: Limits) -> Forecast:
    """Run a few rows. If that takes too long, extend the bonds' growth so far as a power law."""
    state, history = Evolving(program, angles, limits), []
    steps, _, allowed = route(program)
    for _ in state.steps():
        history.append(state.largest_bond)
        if state.products > _MOST_PRODUCTS:
            power = log2(history[-1] / history[len(history) // 2])
            length = sum(len(step.projector) == 4 for step in steps)
            bond = history[-1] * (length / len(history)) ** power
            return Forecast(allowed.clip(max=min(bond, limits.cut_at)), history[-1], chain=None)
    chain = state.finish()
    return Forecast(chain.bonds.astype(float), state.largest_bond, chain)


def seconds_for(
    job: Job, program: Program, rows: int, bonds: np.ndarray, sample: Chain | None = None
) -> float:
    """A rough time on one core. A sample of the states shows how much overlaps can leave out."""
    steps, factorings, _ = route(program)
    n_qubits, squares, cubes = program.n_qubits, np.mean(bonds**2), np.mean(bonds**3)
    batches = -(-rows // batch_size(bonds.max()))
    if sample is not None:
        batches += 1  # The trial run was a batch of its own.
    seconds = batches * (3e-6 * len(steps) + 1.5e-5 * factorings)
    seconds += rows * (5e-8 * len(steps) + factorings * (2e-7 + 3e-8 * squares + 1e-9 * cubes))
    if job.measured == n_qubits:
        work = n_qubits * cubes if sample is None else staircase_work(sample)
        return seconds + 2e-5 * n_qubits + job.pairs * (2e-9 * n_qubits + 5e-10 * work)
    if isinstance(job.measured, tuple):
        strings = len(job.measured)
    else:
        strings = sum(pauli_counts(n_qubits, job.measured))
    each_string = SECONDS_A_PRODUCT * job.pairs + rows * (1e-7 + 1e-8 * squares + 1e-9 * cubes)
    return seconds + 1e-4 * n_qubits + strings * each_string
