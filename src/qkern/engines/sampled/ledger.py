"""A budget of device time, and the count of what has been sent against it."""

import json
from dataclasses import dataclass
from pathlib import Path

from qkern.errors import DeviceError, InputError
from qkern.files import replacing


@dataclass
class Ledger:
    """An engine shares it with its clones. With a file, the count also outlives the program."""

    budget: float  # seconds, as qkern estimates them
    file: Path | None
    spent: float = 0.0
    shots: int | None = None  # A resumed run must repeat the shots that the first one asked for.

    @staticmethod
    def open(budget: float, file: Path | None) -> Ledger:
        if file is None or not file.exists():
            return Ledger(budget, file)
        try:
            kept = json.loads(file.read_bytes())
            return Ledger(budget, file, spent=float(kept["seconds"]), shots=int(kept["shots"]))
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"{file} is damaged. Delete it to count the budget afresh.") from error

    @property
    def left(self) -> float:
        return max(0.0, self.budget - self.spent)

    def check(self, seconds: float) -> None:
        """Refuse a request that does not fit in what is left."""
        if seconds <= self.left + 1e-9:
            return
        afresh = "run the plan again" if self.file is None else f"delete {self.file}"
        raise DeviceError(
            f"This would take about {seconds:,.0f} s on the device, and {self.left:,.0f} s of the "
            f"budget are left, so it was not sent. To allow a whole new budget, {afresh}."
        )

    def record(self, seconds: float) -> None:
        self.spent += seconds
        if self.file is not None:
            with replacing(self.file) as partial:
                partial.write_text(json.dumps({"shots": self.shots, "seconds": self.spent}) + "\n")
