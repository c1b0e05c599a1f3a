"""The options that `study` and `benchmark` share."""

from typing import Annotated, Any

from typer import Option

from qkern.cli.common import limit

Metric = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="How models are scored: balanced_accuracy, accuracy, f1, roc_auc, average_precision, "
        "r2 or the name of a scorer of scikit-learn.  [default: balanced_accuracy, or r2 for a "
        "quantity]",
    ),
]
Maps = Annotated[
    list[str] | None,
    Option(
        "--map",
        metavar="NAME|FILE",
        help="A feature map to try: a name, such as angle or reuploading, or an OpenQASM 3 file. "
        "May be repeated.  [default: hamiltonian, iqp and zz]",
    ),
]
Widths = Annotated[
    list[str] | None,
    Option(
        metavar="N|all",
        help="Hold both sides to this many features. Each takes a qubit. May be repeated.  "
        "[default: try 5 and all]",
    ),
]
OrderBy = Annotated[
    str | None,
    Option(
        metavar="COLUMN",
        help="Split the rows in time by this column of dates or numbers, so that no model is "
        "trained on rows that come after those that it is scored on.",
    ),
]
Effort = Annotated[
    str,
    Option(
        metavar="NAME",
        help="How hard to search: quick, or thorough to add trained kernels and a circuit search.",
    ),
]
Grid = Annotated[
    str | None,
    Option(
        metavar="NAME|FILE",
        help="Try every setting of a grid, with no race: quick, reduced, full or a TOML file.",
    ),
]
Preprocessing = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="How features are chosen: patterns, anova, uncorrelated, pca or none.  "
        "[default: patterns]",
    ),
]
Engine = Annotated[
    str, Option(metavar="NAME", help="Which simulator to use: auto, statevector, mps or lightcone.")
]
MaxRows = Annotated[str, Option(metavar="N|all", help="Search on a sample of this many rows.")]
Repeats = Annotated[
    int | None, Option(metavar="N", help="How often the five folds are drawn anew.  [default: 2]")
]
Shots = Annotated[
    int | None, Option(metavar="N", help="Select and score with N shots for each circuit.")
]
Seed = Annotated[
    int, Option(metavar="N", help="The seed of the folds and of every other random choice.")
]
Jobs = Annotated[int, Option(metavar="N", help="How many tasks run at once. -1 uses all cores.")]
Scheduler = Annotated[
    str | None,
    Option(metavar="ADDRESS", help="Run on the Dask cluster at this address: tcp://HOST:8786."),
]


def options(
    *,
    feature_map: list[str] | None,
    features: list[str] | None,
    metric: str | None,
    effort: str,
    preprocessing: str | None,
    engine: str,
    max_rows: str,
    **as_they_are: Any,
) -> Any:
    """A study's `Options`, from what was typed."""
    from qkern.studies.options import Options

    is_auto = not features or features == ["auto"]
    return Options(
        feature_map=feature_map or None,
        n_features="auto" if is_auto else [limit("--features", text) for text in features or ()],
        metric=metric and metric.lower().replace("-", "_"),
        effort=effort.lower(),
        preprocessing=preprocessing and preprocessing.lower(),
        engine=engine.lower(),
        max_rows=limit("--max-rows", max_rows),
        **as_they_are,
    )
