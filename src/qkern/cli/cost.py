"""The command that prices a model on a device."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from qkern.cli.common import clean_errors, limit


def cost(
    folder: Annotated[
        Path,
        Argument(metavar="DIR", help="The folder of a study or an alignment, or a model file."),
    ],
    backend: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="The IBM device to price for. Qiskit must have a snapshot of it."
            "  [default: the plan's, or torino]",
        ),
    ] = None,
    shots: Annotated[
        int | None,
        Option(
            metavar="N", help="How many shots each circuit gets.  [default: the study's, or 1024]"
        ),
    ] = None,
    copies: Annotated[
        str | None,
        Option(
            metavar="N|auto",
            help="How many rows' circuits run side by side on the chip. auto takes as many as fit."
            "  [default: the model's, or 1]",
        ),
    ] = None,
    rows: Annotated[
        int | None, Option(metavar="N", help="How many rows to train on.  [default: the model's]")
    ] = None,
    new_rows: Annotated[int, Option(metavar="N", help="How many rows to predict.")] = 100,
    rate: Annotated[
        float | None, Option(metavar="X", help="The price of a minute on the device.")
    ] = None,
    steps: Annotated[
        int | None,
        Option(
            metavar="N", help="How many steps the alignment takes.  [default: the folder's, or 200]"
        ),
    ] = None,
    subsample_size: Annotated[
        str | None,
        Option(
            "--subsample-size",
            "-k",
            metavar="N|all",
            help="How many rows each of the alignment's sub-samples has.",
        ),
    ] = None,
    subsamples: Annotated[
        int | None,
        Option(
            "--subsamples", "-s", metavar="N", help="How many sub-samples an alignment step takes."
        ),
    ] = None,
    seconds_a_shot: Annotated[
        float | None,
        Option(metavar="X", help="The device's time for one shot.  [default: from the backend]"),
    ] = None,
    seconds_a_job: Annotated[
        float, Option(metavar="X", help="The device's time for a job, on top of its shots.")
    ] = 2.0,
) -> None:
    """Count the circuits, jobs, time and price of a model on a device, without running it."""
    with clean_errors():
        from qkern.devices.cost import estimate_cost

        given = {"steps": steps, "n_subsamples": subsamples}
        alignment: dict[str, int | None] = {
            name: value for name, value in given.items() if value is not None
        }
        if subsample_size:
            alignment["subsample_size"] = limit("-k", subsample_size)
        found = estimate_cost(
            folder,
            backend,
            shots,
            shape=None if rows is None else (rows, None),
            new_rows=new_rows,
            alignment=alignment or None,
            copies=int(copies) if copies and copies.isdecimal() else copies,
            rate=rate,
            seconds_a_shot=seconds_a_shot,
            seconds_a_job=seconds_a_job,
        )
        typer.echo(found)
