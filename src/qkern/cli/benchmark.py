"""The command that runs one set of candidates over many tables."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from qkern.cli import contest
from qkern.cli.common import Drop, Group, Label, Role, clean_errors, roles


def benchmark(
    data: Annotated[
        list[str],
        Argument(metavar="DATA...", help="The files or named data sets to score the models on."),
    ],
    label: Label = None,
    drop: Drop = None,
    group: Group = None,
    role: Role = None,
    order_by: contest.OrderBy = None,
    metric: contest.Metric = None,
    feature_map: contest.Maps = None,
    features: contest.Widths = None,
    effort: contest.Effort = "quick",
    grid: contest.Grid = None,
    preprocessing: contest.Preprocessing = None,
    engine: contest.Engine = "auto",
    max_rows: contest.MaxRows = "1000",
    repeats: contest.Repeats = None,
    shots: contest.Shots = None,
    seed: contest.Seed = 0,
    jobs: contest.Jobs = -1,
    scheduler: contest.Scheduler = None,
    out: Annotated[
        Path, Option(metavar="DIR", help="The folder that the results are written to.")
    ] = Path("benchmark"),
) -> None:
    """Score the same candidates on many tables, and rank them across the tables.

    A table that cannot be studied is named, and the others go on. If the run is interrupted, the
    same command resumes it.
    """
    with clean_errors():
        from qkern.studies.contest.cluster import on_cluster
        from qkern.workflows.benchmark import Source, benchmark_files

        options = contest.options(
            feature_map=feature_map,
            features=features,
            metric=metric,
            effort=effort,
            grid=grid,
            preprocessing=preprocessing,
            engine=engine,
            max_rows=max_rows,
            repeats=repeats,
            shots=shots,
            seed=seed,
        )
        columns = Source(
            data="", label=label, drop=drop or (), group=group, order_by=order_by, roles=roles(role)
        )
        with on_cluster(scheduler):
            result = benchmark_files(data, columns, options, out=out, n_jobs=jobs)
        typer.echo(
            f"{result}\n\nSaved in {out}: report.html, table.csv, table.tex and ranking.csv."
        )
