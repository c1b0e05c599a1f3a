"""How long a device works on a circuit, and so how many circuits fit in one job."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import inf
from typing import Any, NamedTuple

from qkern.engines.sampled.providers import option
from qkern.errors import InputError

SECONDS_A_JOB = 2.0  # IBM's devices take this long on top of a job's executions.
EXECUTIONS_A_JOB = 10_000_000  # IBM's limit
_USUAL_DELAY = 250e-6  # seconds between two executions, unless the backend states its own
_USUAL_GATE = 0.2e-6  # A two-qubit rotation takes up to three native gates of 70 ns.
_LONGEST_JOB = 3 * 3600  # IBM cancels a job after this many seconds.
#: A job is planned to fill this share of its time limit, in case the estimate is too low.
_PLANNED_SHARE = 2 / 3


class Usage(NamedTuple):
    """What is sent to a device. A circuit with several copies counts once."""

    circuits: int
    jobs: int
    executions: int
    seconds: float


@dataclass(frozen=True)
class Timing:
    """What one circuit takes on a device, and how many of them make a job."""

    shots: int  # as executed, which can be more than were asked for
    seconds_a_shot: float
    capacity: int  # circuits in a job
    copies: int = 1  # row circuits that share one circuit
    variants: int = 1  # circuits that the provider makes of each one, to extrapolate its noise
    calibrations: int = 0  # circuits in each job that measure the readout's errors
    calibration_shots: int = 0  # of all those together
    seconds_a_job: float = SECONDS_A_JOB

    @property
    def rows_a_job(self) -> int:
        """The most row circuits in a job."""
        reserved = -(-self.calibration_shots // self.shots)
        if self.capacity < reserved + self.variants:
            raise InputError(
                f"A job has room for {self.capacity:,} x {self.shots:,} shots, but one circuit and "
                f"its mitigation take {reserved + self.variants:,} times that many. Take fewer "
                "shots, or raise max_executions or max_execution_time."
            )
        return (self.capacity - reserved) // self.variants * self.copies

    def usage(self, calls: Mapping[int, int]) -> Usage:
        """What some requests take, given how many there are of each number of row circuits.

        A calibration's shots are timed like the others, although its circuit is a little shorter.
        """
        jobs = sum(-(-size // self.rows_a_job) * count for size, count in calls.items())
        packed = sum(-(-size // self.copies) * count for size, count in calls.items())
        executions = packed * self.variants * self.shots + jobs * self.calibration_shots
        return Usage(
            circuits=packed * self.variants + jobs * self.calibrations,
            jobs=jobs,
            executions=executions,
            seconds=executions * self.seconds_a_shot + jobs * self.seconds_a_job,
        )

    @staticmethod
    def typical(two_qubit_gates: int, shots: int) -> Timing:
        """On a usual IBM device, which takes neither Qiskit nor a backend to work out."""
        seconds_a_shot = _USUAL_DELAY + two_qubit_gates * _USUAL_GATE
        return Timing(shots, seconds_a_shot, capacity=max(1, EXECUTIONS_A_JOB // shots))

    @staticmethod
    def of(
        primitive: Any,
        backend: Any,
        *,
        duration: float,
        shots: int,
        max_executions: int,
        copies: int,
    ) -> Timing:
        """For a circuit of so many seconds and executed shots, under a primitive's options."""
        if shots > max_executions:
            raise InputError(
                f"With its twirling or mitigation, a circuit takes {shots:,} shots, which is more "
                f"than max_executions={max_executions:,}."
            )
        if backend is None:
            return Timing(shots, 0.0, max_executions // shots, copies)
        seconds_a_shot = _delay(primitive, backend) + duration
        limit = min(_LONGEST_JOB, option(primitive, "max_execution_time") or inf)
        planned = _PLANNED_SHARE * limit - SECONDS_A_JOB
        if shots * seconds_a_shot > planned:
            raise InputError(
                f"One circuit of {shots:,} shots takes about {shots * seconds_a_shot:,.1f} s on "
                f"{backend.name}, which does not fit safely in a job of at most {limit:,} s. Take "
                "fewer shots, or raise the option max_execution_time if you have set it."
            )
        executions = min(max_executions, planned / seconds_a_shot if seconds_a_shot else inf)
        return Timing(shots, seconds_a_shot, int(executions // shots), copies)


def _delay(primitive: Any, backend: Any) -> float:
    """The repetition delay: the pause in which the qubits relax between two executions."""
    chosen = option(primitive, "execution.rep_delay")
    if chosen is None:
        return getattr(backend, "default_rep_delay", None) or _USUAL_DELAY
    shortest, _ = getattr(backend, "rep_delay_range", None) or (0.0, inf)
    return max(chosen, shortest)
