"""Running a study's plan: on a device within its budget, or as a rehearsal on a simulator."""

import sys
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from qkern.devices.noise import Calibrated, Noise
from qkern.devices.planned import measuring_on
from qkern.devices.planned_study import LABEL
from qkern.devices.planner import SHOTS, device_engine, usage_of
from qkern.devices.providers import as_backend, runtime_sampler
from qkern.devices.rehearsal import noisy_sampler
from qkern.engines import Engine, QiskitSampler
from qkern.engines.sampled import one_call
from qkern.engines.sampled.ledger import Ledger
from qkern.engines.sampled.providers import backend_of, is_free, is_simulator
from qkern.engines.sampled.templates import Template
from qkern.engines.sampled.timing import Usage
from qkern.errors import InputError
from qkern.kernels.circuit_counts import NEW_ROWS, CircuitCounts
from qkern.models import load, save
from qkern.reports.plan import agreement_sentence, bill, resumption
from qkern.reports.words import count, duration
from qkern.studies.results.findings import Findings
from qkern.studies.results.folder import StudyFolder

#: Past any of these, Aer takes from many minutes to hours over a plan's circuits under noise.
_MOST_AER_QUBITS, _MOST_AER_CIRCUITS, _MOST_AER_EXECUTIONS = 8, 10_000, 10_000_000


def run_plan(
    study: Findings | str | PathLike[str],
    sampler: Any = None,
    *,
    backend: Any = None,
    confirm: bool = True,
) -> Pipeline:
    """Measure the model that a study planned for a budget of device time.

    Before a real device is used, this shows the cost and asks. The cost is worked out again from
    the device's present calibration, and the shots are lowered if the plan no longer fits. The
    model refuses any prediction that would take the total past the budget. A study's folder keeps
    that count from one run to the next.

    A simulator has no budget. It runs the copies of a circuit one at a time, unless they come to
    eight qubits or fewer.

    Parameters
    ----------
    study : StudyResult or path
        A study that was given ``backend`` and ``minutes``, or its folder. If it has a folder, the
        measured model is saved there as ``measured-BACKEND.qkern``, or after a simulator as
        ``rehearsed-BACKEND.qkern``. A model that a real device has already measured is opened from
        there, and is not paid for again.
    sampler : SamplerV2, default=None
        Where the circuits run. By default that is IBM Runtime's sampler if ``backend`` is a real
        device, and else Aer with the backend's noise. A sampler of an unknown kind counts as a
        real device.
    backend : BackendV2 or str, default=None
        The backend that the circuits are transpiled for. A name stands for Qiskit's snapshot of
        that IBM device, which is a simulator. By default it is the sampler's own backend, or
        else the snapshot of the device that the plan was made for.
    confirm : bool, default=True
        Whether to ask before a real device is used.

    Returns
    -------
    model : Pipeline
        It takes raw rows, holds the measured features of its support vectors, and measures new
        rows on the same sampler.

    Examples
    --------
    >>> import qkern as qk
    >>> from qiskit_aer.primitives import SamplerV2
    >>> X, y = qk.make_ad_hoc(60, random_state=0)
    >>> result = qk.study(X, y, feature_map=qk.ZZ(bandwidth=1), backend="manila", minutes=0.2, cv=2)
    >>> model = qk.run_plan(result, SamplerV2())
    >>> model.predict(X[:3]).shape
    (3,)
    """
    return Run(study, sampler, backend).model(confirm=confirm)


class Run:
    """A study's plan, and the place where it is to run."""

    def __init__(self, study: Findings | str | PathLike[str], sampler: Any, backend: Any):
        self.study = study if isinstance(study, Findings) else StudyFolder(Path(study)).read()
        if self.study.summary.plan is None or self.study.model is None:
            raise InputError(
                "This study holds no plan for a device. Make one with a budget, as in "
                "qkern study DATA --backend fez --minutes 10."
            )
        self.plan, self._planned = self.study.summary.plan, self.study.model
        own = None if sampler is None else backend_of(sampler)
        given = next(found for found in (backend, own, self.plan.backend) if found is not None)
        self.backend = as_backend(given)
        self.is_real = not (is_simulator(self.backend) if sampler is None else is_free(sampler))
        if sampler is None and self.is_real:
            sampler = runtime_sampler(self.backend)
        self.sampler, self.name = sampler, (own or self.backend).name

    @property
    def file(self) -> Path | None:
        """Where the model is kept. A rehearsal never takes the place of one that was paid for."""
        if self.study.folder is None:
            return None
        kind = "measured" if self.is_real else "rehearsed"
        return self.study.folder / f"{kind}-{Path(self.name).name}.qkern"

    @property
    def is_paid_for(self) -> bool:
        return self.is_real and self.file is not None and self.file.exists()

    def model(self, *, confirm: bool, new_rows: int = 0) -> Pipeline:
        """The measured model. Nothing is spent unless the budget also covers ``new_rows``."""
        engine = self._device_engine(confirm, new_rows) if self.is_real else self._simulator()
        if self.is_paid_for:
            assert self.file is not None
            return load(self.file, engine)

        measured = clone(self._planned[1:]).set_params(measure__kernel__engine=engine)
        with one_call():  # The journal keeps the call open to resuming until the model is saved.
            measured.fit(*self._training_rows())
            if hasattr(self._planned[-1], "calibration_"):
                measured[-1].calibration_ = self._planned[-1].calibration_
            model = Pipeline([self._planned.steps[0], *measured.steps])
            if self.file is not None:
                # A model file has no place for the study's own noise.
                kept = self._engine(self.plan.shots) if isinstance(engine, Calibrated) else engine
                save(measuring_on(model, kept), self.file)
        return model

    def agreement(self, model: Pipeline) -> str:
        """How close a model is to the study's own, with no further use of a device."""
        X, _ = self._training_rows()
        simulated = measuring_on(model[1:], "auto")
        return agreement_sentence(simulated.predict(X), self._planned[1:].predict(X), self.study)

    def _training_rows(self) -> tuple[np.ndarray, np.ndarray]:
        rows = self.study.plan_rows
        assert rows is not None
        y = rows[LABEL].to_numpy()
        if hasattr(self._planned, "classes_"):
            y = self._planned.classes_[y]
        return rows.drop(columns=LABEL).to_numpy(), y

    def _engine(self, shots: int) -> QiskitSampler:
        on_landmarks = self.plan.landmarks is not None
        return device_engine(self.sampler, self.backend, shots, on_landmarks=on_landmarks)

    def _template(self, engine: QiskitSampler) -> Template:
        step = self._planned["measure"]
        program = step.kernel_.program(step.n_features_in_)
        engine.check_width(program.n_qubits)
        return engine.template(program, in_bases=self.plan.landmarks is None)

    def _usage(self, engine: QiskitSampler, new_rows: int) -> Usage:
        """What training and the predictions take together on an engine."""
        step = self._planned["measure"]
        counts = CircuitCounts.of(
            clone(step.kernel_).set_params(engine=engine), step.n_features_in_
        )
        timing = engine.timing(self._template(engine))
        return usage_of(timing, counts, self.plan.rows, self.plan.landmarks, new_rows)

    def _device_engine(self, confirm: bool, new_rows: int) -> QiskitSampler:
        """The engine that is held to what is left of the budget, once the user has agreed."""
        ledger = Ledger.open(60 * self.plan.minutes, self.file and self.file.with_suffix(".json"))
        if not ledger.spent:
            ledger.shots = self._most_shots_within(ledger.budget)
        assert ledger.shots is not None
        engine = self._engine(ledger.shots)
        if ledger.spent or self.is_paid_for:
            say(resumption(self.name, ledger, self.file if self.is_paid_for else None))
        else:
            say(self._opening(engine, ledger.budget, new_rows))
        if confirm:
            _ask(f"Use the real device {self.name}? [y/N] ")
        ledger.record(0)  # A folder that cannot be written to shows before anything is paid for.
        return engine.within(ledger)

    def _most_shots_within(self, budget: float) -> int:
        """The plan's shots, or fewer if today's calibration needs that."""
        for shots in (shots for shots in SHOTS if shots <= self.plan.shots):
            seconds = self._usage(self._engine(shots), new_rows=NEW_ROWS).seconds
            if seconds <= budget:
                return shots
        raise InputError(
            f"On {self.name} this plan takes {duration(seconds)} even at {shots} shots, which is "
            f"over its budget of {duration(budget)}. Nothing was run. Make a plan for this backend."
        )

    def _opening(self, engine: QiskitSampler, budget: float, new_rows: int) -> str:
        """What the user is told of a budget that nothing has been spent from."""
        if (seconds := self._usage(engine, new_rows).seconds) > budget:
            raise InputError(
                f"With {new_rows:,} new rows the plan takes {duration(seconds)}, which is over its "
                f"budget of {duration(budget)}. Nothing was run. The budget covers {NEW_ROWS} new "
                "rows."
            )
        training, total = self._usage(engine, new_rows=0), self._usage(engine, new_rows=NEW_ROWS)
        return bill(self.plan, self.name, shots=engine.shots, training=training, total=total)

    def _simulator(self) -> Engine:
        plan, engine = self.plan, self._engine(self.plan.shots)
        on_chip = self._template(engine)
        if on_chip.copies * plan.n_qubits > _MOST_AER_QUBITS:
            engine.set_params(copies=1)
        if self.sampler is not None:
            return engine
        usage = self._usage(engine, new_rows=0)
        work = f"{usage.circuits:,} circuits of {count(plan.n_qubits, 'qubit')}"
        is_short = usage.circuits <= _MOST_AER_CIRCUITS and usage.executions <= _MOST_AER_EXECUTIONS
        if is_short and plan.n_qubits <= _MOST_AER_QUBITS:
            say(f"Simulating {work} on Aer, with the noise of {self.backend.name}.")
            return engine.set_params(sampler=noisy_sampler(self._template(engine)))
        say(
            f"Aer would take too long over {work} under noise. This rehearsal uses the study's "
            "own model of the noise instead."
        )
        return Calibrated(Noise.of(on_chip), plan.shots, random_state=0)


def say(text: str) -> None:
    print(text, file=sys.stderr)


def _ask(question: str) -> None:
    print(question, end="", file=sys.stderr, flush=True)  # Standard output may be a file.
    try:
        answer = input()
    except EOFError:
        answer = ""
    if answer.strip().lower() not in ("y", "yes"):
        raise InputError(
            "Nothing was run. Answer y to go ahead, or skip the question with --yes, which is "
            "confirm=False in Python."
        )
