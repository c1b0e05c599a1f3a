"""The commands that run a study, and report on one."""

from typing import Annotated

import typer
from typer import Option

from qkern.cli import contest
from qkern.cli.common import (
    Data,
    Drop,
    Group,
    Label,
    Out,
    Role,
    StudyDirectory,
    clean_errors,
    roles,
)


def study(
    data: Data,
    label: Label = None,
    drop: Drop = None,
    group: Group = None,
    role: Role = None,
    order_by: contest.OrderBy = None,
    test: Annotated[
        str | None, Option(metavar="FILE", help="Score on these held-out rows, and not on folds.")
    ] = None,
    metric: contest.Metric = None,
    feature_map: contest.Maps = None,
    features: contest.Widths = None,
    gram: Annotated[
        str | None,
        Option(
            metavar="FILE",
            help="A Gram matrix that was measured elsewhere, to compete in place of the default "
            "maps.",
        ),
    ] = None,
    measured: Annotated[
        str | None,
        Option(
            metavar="FILE",
            help="Features that were measured elsewhere for each row, to compete in place of the "
            "default maps.",
        ),
    ] = None,
    effort: contest.Effort = "quick",
    grid: contest.Grid = None,
    protocol: Annotated[
        str,
        Option(
            metavar="NAME",
            help="Use nested cross-validation, or the paper's one split, which gives no verdict: "
            "nested or paper.",
        ),
    ] = "nested",
    preprocessing: contest.Preprocessing = None,
    engine: contest.Engine = "auto",
    max_rows: contest.MaxRows = "1000",
    repeats: contest.Repeats = None,
    shots: contest.Shots = None,
    backend: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="Search only for models that this IBM device, such as fez, can run within "
            "--minutes, and score them under its noise.",
        ),
    ] = None,
    minutes: Annotated[
        float | None,
        Option(metavar="N", help="The device time for training and for 100 predictions."),
    ] = None,
    controls: Annotated[
        bool,
        Option(
            "--controls",
            help="Repeat the study on shuffled and on planted labels, to show what it can detect.",
        ),
    ] = False,
    seed: contest.Seed = 0,
    jobs: contest.Jobs = -1,
    scheduler: contest.Scheduler = None,
    out: Out = None,
) -> None:
    """Compare tuned quantum kernels with tuned classical models, and save the best quantum one.

    If it is interrupted, the same command resumes it.
    """
    with clean_errors():
        from qkern.devices.planned_study import Budget
        from qkern.studies.contest.cluster import on_cluster
        from qkern.studies.families.precomputed import Precomputed
        from qkern.workflows.study import study_table
        from qkern.workflows.tables import Source, read_matrix

        quantum = {}
        if gram is not None:
            quantum["measured Gram matrix"] = Precomputed(gram=read_matrix(gram))
        if measured is not None:
            quantum["measured features"] = Precomputed(features=read_matrix(measured))
        options = contest.options(
            protocol=protocol.lower(),
            quantum=quantum,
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
        budget = Budget.of(backend, minutes, options)
        source = Source(
            data=data,
            label=label,
            drop=drop or (),
            group=group,
            order_by=order_by,
            roles=roles(role),
            test=test,
        )
        with on_cluster(scheduler):
            result = study_table(source, options, budget, controls=controls, out=out, n_jobs=jobs)
        saved = "report.html, the models, summary.json and the trials"
        typer.echo(f"{result}\n\nSaved in {result.folder}: {saved}.")


def report(folder: StudyDirectory) -> None:
    """Write a finished study's report.html again."""
    with clean_errors():
        from qkern.workflows.study import rebuild_report

        typer.echo(f"Wrote {rebuild_report(folder)}.")
