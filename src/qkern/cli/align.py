"""The command that trains a kernel."""

from typing import Annotated

import typer
from typer import Option

from qkern.cli.common import (
    Data,
    Drop,
    Features,
    Group,
    Label,
    Out,
    Role,
    clean_errors,
    limit,
    roles,
)


def align(
    data: Data,
    label: Label = None,
    drop: Drop = None,
    group: Group = None,
    role: Role = None,
    test: Annotated[
        str | None,
        Option(
            metavar="FILE",
            help="Score the kernels on the rows of this file.  [default: a fifth of DATA]",
        ),
    ] = None,
    feature_map: Annotated[
        str,
        Option(
            "--map",
            metavar="NAME|FILE",
            help="The feature map, which is the circuit that encodes a row. Give a name, such as "
            "iqp, zz or covariant, or an OpenQASM 3 file.",
        ),
    ] = "iqp",
    bandwidth: Annotated[
        float | None,
        Option(
            metavar="X",
            help="The factor by which the map scales the features. For the Hamiltonian map it is "
            "the time.  [default: tuned]",
        ),
    ] = None,
    ansatz: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="The part of the circuit whose weights are trained. Give efficient-su2, "
            "real-amplitudes, bandwidths, graph or none.  "
            "[default: efficient-su2, or none if the map has weights]",
        ),
    ] = None,
    edges: Annotated[
        str | None,
        Option(metavar="0-1,1-2", help="The pairs of qubits that the graph ansatz entangles."),
    ] = None,
    kernel: Annotated[
        str, Option(metavar="NAME", help="The kind of kernel, which is fidelity or projected.")
    ] = "fidelity",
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
            help="How many rows each sub-sample has. With auto it is 16, or 11 for SPSA.",
        ),
    ] = "auto",
    subsamples: Annotated[
        int,
        Option(
            "--subsamples", "-s", metavar="N", help="How many sub-samples each step averages over."
        ),
    ] = 1,
    steps: Annotated[int, Option(metavar="N", help="How many steps the optimiser takes.")] = 200,
    optimizer: Annotated[
        str,
        Option(
            metavar="NAME",
            help="The optimiser, which is adam, gd or spsa. A device runs far fewer circuits with "
            "spsa. Add -paper, as in adam-paper, for the settings of Sahin et al.",
        ),
    ] = "adam",
    loss: Annotated[
        str,
        Option(
            metavar="NAME",
            help="What the training minimises. Give svc for the SVM's own objective, or target or "
            "centred for the kernel's mismatch with the labels.",
        ),
    ] = "svc",
    restarts: Annotated[
        int, Option(metavar="N", help="How many further runs to make, each from new weights.")
    ] = 0,
    patience: Annotated[
        int | None,
        Option(
            metavar="N",
            help="Check the weights every ten steps, and stop after this many checks with no gain.",
        ),
    ] = None,
    seed: Annotated[
        int,
        Option(
            metavar="N", help="The seed of the split, the starting weights and the sub-samples."
        ),
    ] = 0,
    out: Out = None,
) -> None:
    """Train a kernel on sub-samples, and compare it with untrained and classical ones.

    Ctrl-C ends the training early, and keeps the best weights so far.
    """
    with clean_errors():
        from qkern.workflows.alignment import AlignmentRequest, Source, align_table

        size: int | str | None = subsample_size
        if subsample_size != "auto":
            size = limit("--subsample-size", subsample_size)
        request = AlignmentRequest(
            map_name=feature_map,
            ansatz=ansatz,
            edges=edges,
            kernel=kernel.lower(),
            bandwidth=bandwidth,
            n_features=limit("--features", features),
            max_rows=limit("--max-rows", max_rows),
            seed=seed,
            training={
                "subsample_size": size,
                "n_subsamples": subsamples,
                "steps": steps,
                "optimizer": optimizer.lower(),
                "loss": loss.lower(),
                "restarts": restarts,
                "patience": patience,
            },
        )
        source = Source(
            data=data, label=label, drop=drop or (), group=group, roles=roles(role), test=test
        )
        typer.echo(align_table(source, request, out))
