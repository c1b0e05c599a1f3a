"""A cost estimate, and how it reads."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd

from qkern.reports.words import count, duration, listing, paragraphs

FREE_SECONDS = 600  # IBM's free plan gives this much in 28 days, so any more counts as a long time.
#: Below these estimated fidelities, a signal counts as weak or as drowned.
_WEAK, _DROWNED = 0.5, 0.1


class Remedies(NamedTuple):
    """What the model's owner could still change."""

    shallower: dict[str, Any]  # settings of the map that take out two-qubit gates
    has_smaller_subsystems: bool
    can_mitigate: bool  # mitigate=True is on offer, and not yet set
    copies: int  # that would fit side by side, if the time is long
    snapshot: str | None  # the backend's name for --backend


@dataclass(frozen=True, repr=False)
class Cost:
    """What a device would spend. Printing it gives a table, with advice.

    Attributes
    ----------
    stages : DataFrame
        It has the rows training and prediction, after alignment if the kernel has weights or that
        was asked for. Its columns are circuits, shots, jobs, seconds and, given a rate, price.
    shots : int
        How often each circuit is run, once twirling has rounded that up.
    seconds_a_shot : float
        The device's time for one execution of a circuit.
    copies : int
        How many rows' circuits run side by side. Together they count as one circuit.
    two_qubit_gates, depth : int
        The size of one copy, once it is transpiled.
    fidelity : float
        The chance that no gate or measurement of one copy errs, by the backend's calibration.
    subsystem_fidelity : float or None
        The share of a measured subsystem's signal that the noise leaves, on average. It is None
        where whole states are compared.
    """

    stages: pd.DataFrame
    backend: str
    shots: int
    seconds_a_shot: float
    n_qubits: int
    copies: int
    two_qubit_gates: int
    depth: int
    fidelity: float
    subsystem_fidelity: float | None
    rows: int
    new_rows: int
    support_vectors: int  # or landmarks
    has_landmarks: bool
    steps: int
    has_weights: bool
    was_sampled: bool  # If false, training under shots would tend to keep more support vectors.
    remedies: Remedies

    def __repr__(self) -> str:
        noise = [" ".join([*self._circuit(), *self._noise_advice()])]
        return paragraphs(
            [self._answer(), self._table(), noise, self._time_advice(), self._notes()]
        )

    def _answer(self) -> list[str]:
        training = self.stages.loc["training"]
        price = f", for {training['price']:,.2f}" if "price" in training else ""
        return [
            f"Training takes about {duration(training['seconds'])} on {self.backend}{price}, at "
            f"{count(self.shots, 'shot')} a circuit."
        ]

    def _table(self) -> list[str]:
        titles = {
            "alignment": f"alignment, {count(self.steps, 'step')}",
            "training": f"training, {count(self.rows, 'row')}",
            "prediction": f"prediction, {count(self.new_rows, 'row')}",
        }
        shown = self.stages.rename(index=titles, columns={"seconds": "device time"})
        formats: dict[str, Any] = dict.fromkeys(shown, "{:,.0f}".format)
        formats |= {"device time": duration, "price": "{:,.2f}".format}
        return shown.to_string(formatters=formats, col_space=10).splitlines()

    def _circuit(self) -> list[str]:
        subject = "Each circuit"
        if self.copies > 1:
            subject = f"Each circuit holds {self.copies} copies side by side. Each copy"
        size = (
            f"{subject} has {count(self.n_qubits, 'qubit')}, "
            f"{count(self.two_qubit_gates, 'two-qubit gate')} and a depth of {self.depth:,}."
        )
        if self.subsystem_fidelity is None:
            chance = (
                f"Its estimated fidelity, the chance that nothing errs, is {self.fidelity:.2g}."
            )
        else:
            chance = (
                "The estimated fidelity of a measured subsystem, which is the share of its signal "
                f"that survives the noise, is {self.subsystem_fidelity:.2g}."
            )
        return [size, chance]

    def _noise_advice(self) -> list[str]:
        fidelity = self.fidelity if self.subsystem_fidelity is None else self.subsystem_fidelity
        if fidelity >= _WEAK:
            return []
        remedies, compares_states = self.remedies, self.subsystem_fidelity is None
        if fidelity < _DROWNED:
            advice = ["Noise would drown the result."]
        elif compares_states and remedies.can_mitigate:
            advice = ["Noise would weaken the result, so set mitigate=True on the engine."]
        else:
            advice = ["Noise would weaken the result."]
        changes = [f"{name}={value!r} in the map" for name, value in remedies.shallower.items()]
        if remedies.has_smaller_subsystems:
            changes.append("a projected kernel" if compares_states else "smaller subsystems")
        changes = changes or ["fewer features", "a device with lower errors"]
        return [*advice, f"It would fare better with {listing(changes, 'or')}."]

    def _time_advice(self) -> list[str]:
        if self.stages["seconds"].sum() <= FREE_SECONDS:
            return []
        advice = ["That is more than the ten minutes that IBM's free plan gives in 28 days."]
        if self.remedies.copies > self.copies:
            advice.append(
                f'With --copies auto, or copies="auto" in Python, {self.remedies.copies} rows\' '
                "circuits would share each shot."
            )
        advice.append("To search for the best model that fits in a given time, run:")
        name = self.remedies.snapshot or "NAME"
        return [" ".join(advice), f"  qkern study DATA --backend {name} --minutes 10"]

    def _notes(self) -> list[str]:
        if self.subsystem_fidelity is not None:
            notes = ["A model that is trained on the device measures only the new rows to predict."]
        else:
            kind = "landmark" if self.has_landmarks else "support vector"
            notes = [f"Each new row is compared with {count(self.support_vectors, kind)}."]
            if not (self.was_sampled or self.has_landmarks):
                notes.append("Training under shots tends to keep more of them.")
        if self.has_weights:
            notes.append("Alignment is by SPSA.")
        elif "alignment" in self.stages.index:
            notes.append("Alignment is by SPSA, and applies only once the kernel has an ansatz.")
        return [
            *notes,
            f"One shot takes {1000 * self.seconds_a_shot:,.3g} ms.",
            "Waiting in the queue is not counted, and nothing was run.",
        ]
