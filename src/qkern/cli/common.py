"""What the commands share: their common options, and how they print."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from qkern.errors import DeviceError, InputError

Data = Annotated[
    str,
    Argument(
        metavar="DATA",
        help="The table to read. Give a CSV, Excel, Parquet, ARFF, NumPy or LIBSVM file, or "
        "openml:ID, or a built-in name: breast-cancer, iris, wine or ad-hoc. The last is "
        "synthetic, and made to suit a quantum kernel.",
    ),
]
Label = Annotated[
    str | None, Option(metavar="COLUMN", help="The column to predict.  [default: the last column]")
]
Drop = Annotated[
    list[str] | None,
    Option(metavar="COLUMN", help="Leave this column out. You may repeat the option."),
]
Keep = Annotated[
    list[str] | None,
    Option(
        metavar="COLUMN",
        help="Copy this column, such as an ID, to the output. You may repeat the option.",
    ),
]
Group = Annotated[
    str | None,
    Option(
        metavar="COLUMN",
        help="Keep rows with the same value in this column, such as one patient's, on the same "
        "side of every split.",
    ),
]
Role = Annotated[
    list[str] | None,
    Option(
        metavar="COLUMN=ROLE",
        help="Say what a column holds: number, category (each value as it is written) or caseless "
        "(categories in any letter case). You may repeat the option.",
    ),
]
Map = Annotated[
    str,
    Option(
        "--map",
        metavar="NAME|FILE",
        help="The feature map, which is the circuit that encodes a row. Give a name, such as "
        "hamiltonian, iqp or zz, or an OpenQASM 3 file.",
    ),
]
Features = Annotated[
    str, Option(metavar="N|all", help="How many features to keep. Each one takes a qubit.")
]
Out = Annotated[
    Path | None,
    Option(metavar="DIR", help="The folder for results.  [default: named after the data]"),
]
StudyDirectory = Annotated[Path, Argument(metavar="DIR", help="The folder of a finished study.")]


def limit(option: str, text: str) -> int | None:
    """Read an option that is a whole number, or "all", which gives None."""
    if not (text.isdecimal() or text.lower() == "all"):
        raise InputError(f"{option} takes a whole number or 'all', not {text!r}.")
    return int(text) if text.isdecimal() else None


def roles(given: list[str] | None) -> dict[str, str]:
    for text in given or ():
        if "=" not in text:
            raise InputError(f"--role is written as in zip=category, not as {text!r}.")
    pairs = (text.rsplit("=", 1) for text in given or ())
    return {name: role.strip().lower() for name, role in pairs}


@contextmanager
def clean_errors() -> Iterator[None]:
    """Report bad input or a device's failure in one line, without a traceback."""
    try:
        yield
    except BrokenPipeError:  # The reader, such as `head`, already has what it wants.
        raise
    except DeviceError as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(1) from error
    except (InputError, OSError) as error:
        if isinstance(error, InputError):
            cause = str(error)
        else:
            cause = f"{error.filename or 'output'}: {error.strerror}."
        typer.echo(f"Error: {cause}", err=True)
        raise typer.Exit(2) from error


def print_table(csv: str, notes: list[str]) -> None:
    for note in notes:
        typer.echo(note, err=True)
    typer.echo(csv.encode(), nl=False)
