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
        str, Option(metavar="NAME", help="An IBM device that Qiskit has a snapshot of.")
    ] = "torino",
    shots: Annotated[
        int | None, Option(metavar="N", help="For each circuit.  [default: the study's, or 1024]")
    ] = None,
    new_rows: Annotated[int, Option(metavar="N", help="To be predicted.")] = 100,
    rate: Annotated[float | None, Option(metavar="X", help="The price of a minute.")] = None,
    steps: Annotated[
        int | None, Option(metavar="N", help="Of alignment.  [default: the folder's, or 200]")
    ] = None,
    subsample_size: Annotated[
        str | None, Option("--subsample-size", "-k", metavar="N|all", help="Rows in a sub-kernel.")
    ] = None,
    subsamples: Annotated[
        int | None, Option("--subsamples", "-s", metavar="N", help="Sub-kernels in a step.")
    ] = None,
    seconds_a_shot: Annotated[float, Option(metavar="X", help="On the device.")] = 0.35e-3,
    seconds_a_job: Annotated[float, Option(metavar="X", help="On top of its shots.")] = 2.0,
) -> None:
    """Count the circuits, jobs, time and price of a model on a device, without running it."""
    with clean_errors():
        from qkern.workflows.cost import estimate_cost

        given = {"steps": steps, "n_subsamples": subsamples}
        alignment = {name: value for name, value in given.items() if value is not None}
        sizes = {"subsample_size": limit("-k", subsample_size)} if subsample_size else {}
        found = estimate_cost(
            folder,
            backend,
            shots,
            new_rows=new_rows,
            alignment=alignment | sizes,
            rate=rate,
            seconds_a_shot=seconds_a_shot,
            seconds_a_job=seconds_a_job,
        )
        typer.echo(found)
