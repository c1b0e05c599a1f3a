"""The command line. Each command imports its workflow itself, so that help appears at once."""

import gc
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


Label = Annotated[
    str | None, Option(metavar="COLUMN", help="The column to predict.  [default: the last]")
]
Drop = Annotated[
    list[str] | None, Option(metavar="COLUMN", help="A column to leave out. May be repeated.")
]
Group = Annotated[
    str | None,
    Option(metavar="COLUMN", help="Rows that share its value, such as a patient, stay together."),
]
Features = Annotated[
    str, Option(metavar="N|all", help="How many features to keep. Each takes a qubit.")
]
Out = Annotated[
    Path | None,
    Option(metavar="DIR", help="The folder for results.  [default: named after the data]"),
]


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"qkern {version('qkern')}")
        raise typer.Exit


@app.callback()
def _start(
    version: Annotated[
        bool, Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    # At its usual pace, the garbage collector takes a fifth of the time to import scikit-learn.
    gc.set_threshold(200_000)


@app.command()
def study(
    data: Data,
    label: Label = None,
    drop: Drop = None,
    group: Group = None,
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
    features: Features = "5",
    max_rows: Annotated[
        str, Option(metavar="N|all", help="The nested search uses a sample of this many rows.")
    ] = "1000",
    repeats: Annotated[int, Option(metavar="N", help="Of the nested cross-validation.")] = 2,
    seed: Annotated[int, Option(metavar="N", help="For the folds and the Haar state.")] = 0,
    jobs: Annotated[int, Option(metavar="N", help="Parallel jobs; -1 uses all cores.")] = -1,
    out: Out = None,
) -> None:
    """Compare tuned quantum kernels with tuned classical models, and save the best one.

    If it is interrupted, the same command resumes it.
    """
    with _clean_errors():
        from qkern.workflows.study import Request, Source, study_table

        limits = _limit("--features", features), _limit("--max-rows", max_rows)
        metric = metric and metric.lower().replace("-", "_")
        request = Request(
            protocol.lower(), feature_map.lower(), grid, metric, *limits, repeats, seed
        )
        result = study_table(Source(data, label, drop or (), group), request, out, jobs)
        typer.echo(
            f"{result}\n\nSaved in {result.folder}: model.qkern, summary.json and the trials."
        )


@app.command()
def align(
    data: Data,
    label: Label = None,
    drop: Drop = None,
    group: Group = None,
    test: Annotated[
        str | None, Option(metavar="FILE", help="Held-out rows.  [default: a fifth of DATA]")
    ] = None,
    feature_map: Annotated[
        str, Option("--map", metavar="NAME", help="iqp, zz, hamiltonian or covariant.")
    ] = "iqp",
    bandwidth: Annotated[
        float | None, Option(metavar="X", help="The map's bandwidth or time.  [default: tuned]")
    ] = None,
    ansatz: Annotated[
        str, Option(metavar="NAME", help="efficient-su2, real-amplitudes, bandwidths or graph.")
    ] = "efficient-su2",
    edges: Annotated[str | None, Option(metavar="0-1,1-2", help="Of the graph ansatz.")] = None,
    kernel: Annotated[str, Option(metavar="NAME", help="fidelity or projected.")] = "fidelity",
    features: Features = "10",
    max_rows: Annotated[
        str, Option(metavar="N|all", help="Use a sample of this many rows.")
    ] = "5000",
    subsample_size: Annotated[
        str,
        Option(
            "--subsample-size",
            "-k",
            metavar="N|all",
            help="Rows in a sub-kernel; auto is 16 if that fits.",
        ),
    ] = "auto",
    subsamples: Annotated[
        int, Option("--subsamples", "-s", metavar="N", help="Sub-kernels in a step.")
    ] = 1,
    steps: Annotated[int, Option(metavar="N", help="Of the optimiser.")] = 200,
    optimizer: Annotated[
        str, Option(metavar="NAME", help="adam, gd or spsa; add -paper for the paper's settings.")
    ] = "adam",
    loss: Annotated[str, Option(metavar="NAME", help="svc, target or centred.")] = "svc",
    restarts: Annotated[int, Option(metavar="N", help="Further runs from new weights.")] = 0,
    patience: Annotated[
        int | None, Option(metavar="N", help="Stop after N checks, ten steps apart, with no gain.")
    ] = None,
    seed: Annotated[
        int, Option(metavar="N", help="For the split, the weights and the sub-samples.")
    ] = 0,
    out: Out = None,
) -> None:
    """Train a kernel on sub-samples, and compare it with untrained and classical ones.

    Ctrl-C ends the training early, and keeps the best weights so far.
    """
    with _clean_errors():
        from qkern.workflows.alignment import AlignmentRequest, Source, align_table

        request = AlignmentRequest(
            map_name=feature_map.lower(),
            ansatz=ansatz.lower(),
            edges=edges,
            kernel=kernel.lower(),
            bandwidth=bandwidth,
            n_features=_limit("--features", features),
            max_rows=_limit("--max-rows", max_rows),
            seed=seed,
            training={
                "subsample_size": "auto"
                if subsample_size == "auto"
                else _limit("--subsample-size", subsample_size),
                "n_subsamples": subsamples,
                "steps": steps,
                "optimizer": optimizer.lower(),
                "loss": loss.lower(),
                "restarts": restarts,
                "patience": patience,
            },
        )
        typer.echo(align_table(Source(data, label, drop or (), group), test, request, out))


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

        text, notes = predict_table(model, data, keep or ())
        for note in notes:
            typer.echo(note, err=True)
        typer.echo(text.encode(), nl=False)


def _limit(option: str, text: str) -> int | None:
    if not (text.isdecimal() or text.lower() == "all"):
        raise InputError(f"{option} takes a whole number or 'all', not {text!r}.")
    return int(text) if text.isdecimal() else None


@contextmanager
def _clean_errors() -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:  # the reader, such as `head`, has what it wants
        raise
    except (InputError, OSError) as error:
        cause = (
            str(error)
            if isinstance(error, InputError)
            else f"{error.filename or 'output'}: {error.strerror}."
        )
        typer.echo(f"Error: {cause}", err=True)
        raise typer.Exit(2) from error
