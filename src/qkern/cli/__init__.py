"""The command line. Each command imports its workflow itself, so that help appears at once."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from qkern.errors import InputError

app = typer.Typer(
    help="Does a quantum kernel help on your data, and with which settings?",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

Data = Annotated[
    str,
    Argument(
        metavar="DATA",
        help="A CSV, TSV, xlsx, Parquet or ARFF file; breast-cancer, iris or wine; or openml:ID.",
    ),
]


@app.callback()
def _start() -> None:
    # At its usual pace, the garbage collector takes a fifth of the time to import scikit-learn.
    gc.set_threshold(200_000)


@app.command()
def study(
    data: Data,
    label: Annotated[
        str | None, Option(metavar="COLUMN", help="The column to predict.  [default: the last]")
    ] = None,
    drop: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="A column to leave out. May be repeated.")
    ] = None,
    group: Annotated[
        str | None,
        Option(
            metavar="COLUMN", help="Rows that share its value, such as a patient, stay together."
        ),
    ] = None,
    metric: Annotated[
        str | None,
        Option(metavar="NAME", help="balanced_accuracy (the default), accuracy, f1 or roc_auc."),
    ] = None,
    feature_map: Annotated[
        str, Option("--map", metavar="NAME", help="hamiltonian, iqp or zz.")
    ] = "hamiltonian",
    grid: Annotated[
        str, Option(metavar="NAME|FILE", help="quick, reduced, full or a TOML file.")
    ] = "quick",
    protocol: Annotated[
        str, Option(metavar="NAME", help="nested, or paper, which gives no verdict.")
    ] = "nested",
    features: Annotated[
        str, Option(metavar="N|all", help="How many features to keep. Each takes a qubit.")
    ] = "5",
    max_rows: Annotated[
        str, Option(metavar="N|all", help="The nested search uses a sample of this many rows.")
    ] = "1000",
    repeats: Annotated[int, Option(metavar="N", help="Of the nested cross-validation.")] = 2,
    seed: Annotated[int, Option(metavar="N", help="For the folds and the Haar state.")] = 0,
    jobs: Annotated[int, Option(metavar="N", help="Parallel jobs; -1 uses all cores.")] = -1,
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="The folder for results.  [default: named after the data]"),
    ] = None,
) -> None:
    """Compare tuned quantum kernels with tuned classical models, and save the best one.

    If it is interrupted, the same command resumes it.
    """
    with _clean_errors():
        from qkern.workflows.study import Request, study_table

        limits = _limit("--features", features), _limit("--max-rows", max_rows)
        metric = metric and metric.lower().replace("-", "_")
        request = Request(
            protocol.lower(), feature_map.lower(), grid, metric, *limits, repeats, seed
        )
        result = study_table(
            data, request, label=label, drop=drop or (), group=group, out=out, n_jobs=jobs
        )
    typer.echo(f"{result}\n\nSaved in {result.folder}: model.qkern, summary.json and the trials.")


@app.command()
def predict(
    model: Annotated[Path, Argument(metavar="MODEL", help="A model.qkern file.")],
    data: Data,
    keep: Annotated[
        list[str] | None,
        Option(
            metavar="COLUMN", help="A column to copy to the output, such as an ID. May be repeated."
        ),
    ] = None,
) -> None:
    """Write each row's predicted class and decision scores to standard output, as CSV.

    Columns are matched by name.
    """
    with _clean_errors():
        from qkern.workflows.prediction import predict_table

        text = predict_table(model, data, keep or ())
    sys.stdout.buffer.write(text.encode())


def _limit(option: str, text: str) -> int | None:
    if not (text.isdecimal() or text.lower() == "all"):
        raise InputError(f"{option} takes a whole number or 'all', not {text!r}.")
    return int(text) if text.isdecimal() else None


@contextmanager
def _clean_errors() -> Iterator[None]:
    try:
        yield
    except (InputError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(2) from error
