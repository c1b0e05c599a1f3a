"""The commands that write a table."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from qkern.cli.common import (
    Data,
    Drop,
    Features,
    Keep,
    Label,
    Map,
    Role,
    clean_errors,
    limit,
    print_table,
    roles,
)


def predict(
    model: Annotated[
        Path,
        Argument(
            metavar="MODEL",
            help="A study's folder, for the model that it advises, or a model's file.",
        ),
    ],
    data: Data,
    keep: Keep = None,
    engine: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="The simulator to predict with, such as statevector or mps.  "
            "[default: the model's own]",
        ),
    ] = None,
    shots: Annotated[
        int | None,
        Option(metavar="N", help="Simulate this many shots for each circuit.  [default: exact]"),
    ] = None,
    probabilities: Annotated[
        bool,
        Option(
            "--probabilities",
            help="Give each class's calibrated probability in place of scores, and predict the "
            "likeliest class.",
        ),
    ] = False,
) -> None:
    """Write each row's predicted class and decision scores to standard output, as CSV.

    The columns of DATA are matched to the model's by name.
    """
    with clean_errors():
        from qkern.workflows.prediction import predict_table

        for part in predict_table(
            model, data, keep=keep or (), engine=engine, shots=shots, probabilities=probabilities
        ):
            print_table(part.csv, part.notes)


def relabel(
    data: Data,
    label: Label = None,
    drop: Drop = None,
    role: Role = None,
    feature_map: Map = "hamiltonian",
    time: Annotated[
        float | None,
        Option(metavar="X", help="The evolution time of the Hamiltonian map.  [default: 1]"),
    ] = None,
    trotter_steps: Annotated[
        int | None,
        Option(
            metavar="N",
            help="How many steps the Hamiltonian map splits its evolution into.  [default: 9]",
        ),
    ] = None,
    bandwidth: Annotated[
        float | None,
        Option(
            metavar="X",
            help="The factor by which any other map scales the features.  [default: 0.5]",
        ),
    ] = None,
    subsystem_size: Annotated[
        int | None,
        Option(
            metavar="N",
            help="How many qubits the kernel compares at a time.  [default: all qubits]",
        ),
    ] = None,
    gamma: Annotated[
        float,
        Option(metavar="X", help="How quickly the kernel falls as two rows' states move apart."),
    ] = 1.0,
    alpha: Annotated[
        str,
        Option(
            metavar="NAME", help="Whether the kernel takes the mean or the sum over its subsystems."
        ),
    ] = "mean",
    features: Features = "5",
    max_rows: Annotated[
        str, Option(metavar="N|all", help="Relabel a sample of this many rows.")
    ] = "3000",
    seed: Annotated[
        int,
        Option(
            metavar="N",
            help="The seed of the sample, the map's random initial state and the labels' noise.",
        ),
    ] = 0,
    out: Annotated[
        Path | None,
        Option(
            metavar="FILE", help="Write the table to this new CSV file.  [default: standard output]"
        ),
    ] = None,
) -> None:
    """Write the table with new labels, 0 and 1, that favour a quantum kernel.

    The new table holds the features that a study would keep. Its labels are easy for the quantum
    kernel and hard for the classical RBF kernel, so a study of it should find an advantage.
    """
    with clean_errors():
        from qkern.studies.field.maps import find_map
        from qkern.workflows.relabelling import RelabelRequest, Source, relabel_table

        setting = {
            "time": time,
            "trotter_steps": trotter_steps,
            "bandwidth": bandwidth,
            "subsystem_size": subsystem_size,
            "gamma": gamma,
            "alpha": alpha.lower(),
        }
        request = RelabelRequest(
            feature_map=find_map(feature_map),
            setting=setting,
            n_features=limit("--features", features),
            max_rows=limit("--max-rows", max_rows),
            seed=seed,
        )
        source = Source(data=data, label=label, drop=drop or (), roles=roles(role))
        output = relabel_table(source, request, out)
        print_table(output.csv, output.notes)
