"""Running a folder's plan from the command line."""

import csv
import io
from collections.abc import Iterator, Sequence
from pathlib import Path

from qkern.devices.providers import real_backend
from qkern.devices.running import Run, say
from qkern.engines import Engine
from qkern.errors import InputError
from qkern.studies.results.folder import MODEL
from qkern.workflows.prediction import Output, predict_table


def measure_folder(
    folder: Path, *, device: str | None, new_rows: str | None, keep: Sequence[str], confirm: bool
) -> Iterator[Output]:
    """Run a folder's plan on a named device or as a rehearsal, and predict a file's rows there."""
    if keep and new_rows is None:
        raise InputError("--keep copies a column to the predictions, so it needs --predict.")
    if new_rows is not None and Path(new_rows).is_fifo():
        raise InputError("--predict reads its rows twice, so it takes a file and not a pipe.")
    run = Run(folder, sampler=None, backend=real_backend(device) if device else None)
    assert run.file is not None

    def predictions(model: Path, engine: Engine | str) -> Iterator[Output]:
        if new_rows is not None:
            yield from predict_table(
                model, new_rows, keep=keep, engine=engine, shots=None, probabilities=False
            )

    # Simulating them first finds any fault in the file before device time is spent.
    simulated = "".join(part.csv for part in predictions(folder / MODEL, "auto"))
    n_rows = max(0, len(list(csv.reader(io.StringIO(simulated)))) - 1)
    model = run.model(confirm=confirm, new_rows=n_rows)
    say(f"The {'measured' if run.is_real else 'rehearsed'} model is in {run.file}.")
    say(run.agreement(model))
    yield from predictions(run.file, model["measure"].kernel_.engine)
