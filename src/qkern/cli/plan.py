"""The command that runs a study's plan."""

from typing import Annotated

from typer import Option

from qkern.cli.common import Keep, StudyDirectory, clean_errors, print_table


def measure(
    folder: StudyDirectory,
    device: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="Run on this real IBM device, such as ibm_fez, with the account that Qiskit has "
            "saved.  [default: rehearse on a simulator of the planned device]",
        ),
    ] = None,
    predict: Annotated[
        str | None,
        Option(
            metavar="FILE",
            help="Also measure these new rows, and write their predictions to standard output.",
        ),
    ] = None,
    keep: Keep = None,
    yes: Annotated[
        bool, Option("--yes", help="Do not ask before the real device is used.")
    ] = False,
) -> None:
    """Run the plan of a study with --backend and --minutes, and save the measured model.

    Before a real device is used, it shows the cost and asks.
    """
    with clean_errors():
        from qkern.workflows.measuring import measure_folder

        for part in measure_folder(
            folder, device=device, new_rows=predict, keep=keep or (), confirm=not yes
        ):
            print_table(*part)
