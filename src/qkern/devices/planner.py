"""What a budget of device time can buy for a circuit: how many rows, and how many shots."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import Any

from qkern.devices.noise import Noise
from qkern.devices.planned import Planned, Spending
from qkern.engines import QiskitSampler
from qkern.engines.sampled.timing import Timing, Usage
from qkern.errors import InputError
from qkern.kernels import FidelityKernel, ProjectedKernel, QuantumKernel
from qkern.kernels.circuit_counts import NEW_ROWS, CircuitCounts
from qkern.reports.words import listing
from qkern.studies.families.kernels import CircuitKernels
from qkern.studies.field.circuits import at_depth
from qkern.studies.field.draft import Draft
from qkern.studies.field.entries import Candidate, Role
from qkern.studies.field.identity import Content

#: The shots that a plan may take, from the most down. Past these, the gates' errors dominate.
SHOTS = (2048, 1536, 1024, 768, 512, 384, 256, 192, 128, 96, 64, 48, 32, 24, 16)
_AMPLE_SHOTS = 256  # With fewer than these, a plan with fewer rows and more shots is tried too.
_SHARES = (0.03, 0.1, 0.3, 1.0)  # Each of these shares of the budget gets its own best plan.
_LANDMARKS = (8, 32, 128)
_MOST_COMPARED_QUBITS = 8  # Wider states are too far apart for a few landmarks to place them.
#: A plan with landmarks is left out if noise leaves less than this share of a fidelity.
_LEAST_SURVIVAL = 0.2
_LEAST_MEASURED = 40  # training rows, if the table has them


def device_engine(sampler: Any, backend: Any, shots: int, *, on_landmarks: bool) -> QiskitSampler:
    """The engine that a plan is priced for, and run on."""
    return QiskitSampler(sampler, backend, shots=shots, copies="auto", mitigate=not on_landmarks)


def usage_of(
    timing: Timing,
    counts: CircuitCounts,
    rows: int,
    landmarks: int | None,
    new_rows: int = NEW_ROWS,
) -> Usage:
    """What a plan's training on so many rows and its predictions take together."""
    prediction = counts.prediction(new_rows, landmarks or rows)
    return timing.usage(counts.training(rows, landmarks) + prediction)


class Planner:
    """Turns candidates of exact circuits into those that fit a budget on a backend."""

    def __init__(self, backend: Any, minutes: float, draft: Draft, n_rows: int):
        self.backend, self.minutes, self.draft = backend, minutes, draft
        n_classes = 1 if draft.regression else len(draft.examples.classes)
        least_rows = max(_LEAST_MEASURED, 5 * n_classes)
        self.row_counts = [n_rows]
        while self.row_counts[-1] > least_rows:
            self.row_counts.append(max(least_rows, self.row_counts[-1] // 2))
        self._least_seconds = math.inf

    def candidates(self, circuits: list[Candidate[CircuitKernels]]) -> list[Candidate]:
        candidates: list[Candidate] = []
        for exact in circuits:
            plans = replace(exact, detail=f"{exact.detail}, on the device", role=Role.PLAN)
            if families := list(self._families(plans)):
                spendings = [family.spendings for family in families]
                candidates.append(
                    replace(
                        plans,
                        families=families,
                        content=Content(exact.content, spendings, self.backend.name, self.minutes),
                        league_axis="minutes",  # Cheap plans then survive to be scored.
                        prefers_cheap=False,  # The budget pays for all of them.
                    )
                )
        if not candidates:
            least = math.ceil(self._least_seconds / 0.6) / 100
            raise InputError(
                f"No model fits in {self.minutes:g} minutes on {self.backend.name}. The least is "
                f"{least:g} minutes, for {self.row_counts[-1]:,} training rows and {NEW_ROWS} "
                f"predictions at {SHOTS[-1]} shots. Ask for at least --minutes {least:g}."
            )
        return candidates

    def _families(self, candidate: Candidate[CircuitKernels]) -> Iterator[Planned]:
        by_layout: dict[Any, list[Spending]] = {}  # Scales change the angles, and not the gates.
        for family in candidate.families:
            layout = tuple((gate.name, gate.qubits) for gate in family.program.instructions)
            if layout not in by_layout:
                axes = family.feature_map.search_space().shallow
                name = at_depth(candidate.name, {axis: family.labels[axis] for axis in axes})
                found = self._spendings(family, name)
                by_layout[layout] = sorted(found, key=lambda spending: spending.rows)
            if by_layout[layout]:
                yield Planned.of(family, by_layout[layout], self.draft.seed)

    def _spendings(self, family: CircuitKernels, name: str) -> list[Spending]:
        feature_map, width = family.feature_map, family.preparation.width
        n_qubits, spendings = family.program.n_qubits, list[Spending]()
        if n_qubits > 1 and any(outer.subsystem_size == 1 for outer in family.outers):
            spendings += self._within_budgets(ProjectedKernel(feature_map), width, landmarks=None)
            if not spendings:
                reason = "The budget is too small."
                self.draft.leave_out(f"{name}, on single qubits", Role.PLAN, width, reason)
        missing = []
        for landmarks in _LANDMARKS:
            found = []
            if n_qubits <= _MOST_COMPARED_QUBITS:
                found = list(self._within_budgets(FidelityKernel(feature_map), width, landmarks))
            if not found:
                missing.append(str(landmarks))
            spendings += found
        if missing:
            reason = (
                f"Landmarks need at most {_MOST_COMPARED_QUBITS} qubits, more training rows than "
                f"landmarks, room in the budget, and {_LEAST_SURVIVAL:.0%} of a fidelity to "
                "survive the noise."
            )
            name += f", with {listing(missing, 'or')} landmarks"
            self.draft.leave_out(name, Role.PLAN, width, reason)
        return spendings

    def _within_budgets(
        self, kernel: QuantumKernel, width: int, landmarks: int | None
    ) -> Iterator[Spending]:
        """For each share of the budget, the most rows that fit, and the most with ample shots."""
        engine = device_engine(None, self.backend, SHOTS[0], on_landmarks=landmarks is not None)
        template = engine.template(kernel.program(width), in_bases=landmarks is None)
        noise = Noise.of(template)
        if landmarks is not None and noise.whole.mean() < _LEAST_SURVIVAL:
            return
        counts = CircuitCounts.of(kernel.set_params(engine=engine), width)
        row_counts = [rows for rows in self.row_counts if rows > (landmarks or 0)]

        @cache
        def usage(rows: int, shots: int) -> Usage:
            timing = engine.set_params(shots=shots).timing(template)
            return usage_of(timing, counts, rows, landmarks)

        if row_counts:
            self._least_seconds = min(self._least_seconds, usage(row_counts[-1], SHOTS[-1]).seconds)
        taken = set()
        for share in _SHARES:
            minutes = float(f"{share * self.minutes:.12g}")
            pairs = ((rows, shots) for rows in row_counts for shots in SHOTS)
            fitting = [pair for pair in pairs if usage(*pair).seconds <= 60 * minutes]
            ample = [(rows, shots) for rows, shots in fitting if shots >= _AMPLE_SHOTS]
            for rows, shots in fitting[:1] + ample[:1]:
                if (rows, shots) not in taken:
                    taken.add((rows, shots))
                    yield Spending(
                        rows=rows,
                        shots=shots,
                        landmarks=landmarks,
                        copies=template.copies,
                        noise=noise,
                        usage=usage(rows, shots),
                        minutes=minutes,
                    )
