"""Reproduce Sahin et al., on quantum kernel alignment by sub-sampling."""

import argparse
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import qkern as qk

from . import data, fashion, synthetic
from .report import write_report
from .settings import Settings


def main(arguments: Sequence[str], settings: Settings) -> None:
    parser = argparse.ArgumentParser(f"python -m {__package__}", description=__doc__)
    parser.add_argument(
        "--data",
        type=Path,
        metavar="FOLDER",
        help="holds lce_graph7.csv and fashion_pca10_{train,test}.csv. "
        "Without it, the cosets are generated and Fashion-MNIST comes from OpenML",
    )
    parser.add_argument(
        "--out", type=Path, metavar="DIR", default=Path("reproduced/subsampled-alignment")
    )
    parser.add_argument("--jobs", type=int, metavar="N", default=1, help="runs at a time")
    parser.add_argument(
        "--only",
        choices=["synthetic", "fashion", "report"],
        help="run one part. The report covers all parts whose runs are in DIR",
    )
    options = parser.parse_args(arguments)
    if options.jobs < 1:
        parser.error(f"--jobs must be at least 1, not {options.jobs}.")
    try:
        parts = []  # all data are read first, so that a missing file does not waste a run
        if options.only in (None, "synthetic"):
            parts.append(partial(synthetic.measure, data.ad_hoc(), data.cosets(options.data)))
        if options.only in (None, "fashion"):
            parts.append(partial(fashion.measure, data.fashion(options.data)))
        for measure in parts:
            options.out.mkdir(parents=True, exist_ok=True)
            for name, table in measure(settings, options.jobs).items():
                table.to_csv(options.out / f"{name}.csv", index=False)
        print(write_report(options.out))
    except (qk.InputError, OSError) as error:
        parser.error(str(error))
    print(f"Tables and figures are in {options.out}")


if __name__ == "__main__":
    main(sys.argv[1:], Settings())
