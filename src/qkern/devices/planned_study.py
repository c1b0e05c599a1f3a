"""A study under a budget of device time, and the plan that it makes for the device."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from qkern.checks import check_number
from qkern.devices.circuits import device_circuits
from qkern.devices.planner import Planner
from qkern.devices.providers import as_backend
from qkern.errors import InputError
from qkern.studies.conduct import Decision, Study
from qkern.studies.contest.tally import Tally
from qkern.studies.field.circuits import map_candidates
from qkern.studies.field.default import classical_side
from qkern.studies.field.draft import Draft
from qkern.studies.field.entries import Candidate
from qkern.studies.options import Options
from qkern.studies.results.findings import Findings
from qkern.studies.results.summary import BudgetScore, Plan

LABEL = "label"  # This column of a plan's rows holds their targets, or their classes' positions.


@dataclass(frozen=True)
class Budget:
    backend: Any
    minutes: float

    @staticmethod
    def of(backend: Any, minutes: float | None, options: Options) -> Budget | None:
        if backend is None and minutes is None:
            return None
        if backend is None or minutes is None:
            raise InputError(
                "A plan for a device takes both a backend and a number of minutes, as in "
                "--backend fez --minutes 10."
            )
        minutes = check_number("The number of minutes", minutes, positive=True)
        unusable = {
            "shots": options.shots is not None,
            "an engine": options.engine != "auto",
            "a grid": options.grid is not None,
            "the paper's protocol": options.protocol == "paper",
            "thorough effort": options.effort != "quick",
            "quantum models of your own": bool(options.quantum),
        }
        for name, is_given in unusable.items():
            if is_given:
                raise InputError(
                    f"A study with a budget of device time cannot also take {name}: it chooses "
                    "the kernels, the noise and the shots itself."
                )
        return Budget(as_backend(backend), float(minutes))


@dataclass
class PlannedStudy(Study):
    budget: Budget

    def enter(self, draft: Draft, n_trained: int) -> list[Candidate]:
        maps, circuits = map_candidates(draft), list(device_circuits(draft, self.budget.backend))
        plans = Planner(self.budget.backend, self.budget.minutes, draft, n_trained).candidates(
            circuits
        )
        # An exact kernel only shows what the device gives away.
        self._exact = [replace(c, compared=False, detail=f"{c.detail}, exact") for c in maps]
        quantum = [*self._exact, *plans]
        return [*quantum, *classical_side(draft, quantum, maps + circuits)]

    def conclude(self, decision: Decision, *, threads: int, progress: bool) -> Findings:
        found = super().conclude(decision, threads=threads, progress=progress)
        finals, (candidate, position) = decision.outcome.finals, decision.choice
        family, setting = candidate.locate(position)
        spending = family.spendings[setting // family.path_length]
        plan = Plan(
            backend=self.budget.backend.name,
            minutes=self.budget.minutes,
            n_qubits=family.program.n_qubits,
            rows=spending.rows,
            shots=spending.shots,
            landmarks=spending.landmarks,
            copies=spending.copies,
            circuits=int(spending.usage.circuits),
            jobs=int(spending.usage.jobs),
            executions=int(spending.usage.executions),
            seconds=float(spending.usage.seconds),
            exact_score=self.judge(finals).estimate(self._exact).value,
            curve=self._curve(finals),
        )
        summary = replace(found.summary, plan=plan, device_seconds=plan.seconds)
        return replace(found, summary=summary, plan_rows=self._rows_to_measure(found))

    def _curve(self, finals: Tally) -> list[BudgetScore]:
        """For each budget, the held-out score of choosing among the plans that fit in it."""
        plans, points = self.contest.side("quantum"), []
        budgets = {minutes for candidate in plans for minutes in candidate.settings["minutes"]}
        for minutes in sorted(budgets | {self.budget.minutes}):
            alive = {
                c: finals.alive[c] & (c.settings["minutes"].to_numpy() <= minutes) for c in plans
            }
            score, low, high = self.judge(replace(finals, alive=alive)).score_with_interval(plans)
            points.append(BudgetScore(minutes=float(minutes), score=score, low=low, high=high))
        return points

    def _rows_to_measure(self, found: Findings) -> pd.DataFrame:
        """The training rows as they enter the circuit, so that running the plan needs no file."""
        assert found.model is not None
        rows = self.contest.protocol.fitted
        if found.rows is not None:
            rows = rows.take(np.flatnonzero(np.isin(rows.positions, found.rows)))
        features = np.asarray(found.model["prepare"].transform(rows.table))
        return pd.DataFrame(features).add_prefix("x").assign(**{LABEL: rows.y})
