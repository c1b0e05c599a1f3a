"""Reproduce Egginger, Sakhnenko and Lorenz, on the hyperparameters of quantum kernels."""

import argparse
from pathlib import Path

import qkern as qk

from . import data, experiments
from .report import write_report

parser = argparse.ArgumentParser(f"python -m {__package__}", description=__doc__)
files = ", ".join(file for file, _ in data.SOURCES.values())
parser.add_argument(
    "--data", type=Path, metavar="FOLDER", help=f"holds {files}. By default, OpenML and UCI do"
)
parser.add_argument(
    "--out", type=Path, metavar="DIR", default=Path("reproduced/hyperparameter-study")
)
parser.add_argument("--seeds", type=int, metavar="N", default=1, help="Haar states, up to 6")
parser.add_argument("--jobs", type=int, metavar="N", default=-1, help="-1 uses all cores")
options = parser.parse_args()
try:
    options.out.mkdir(parents=True, exist_ok=True)
    rows = {number: data.load(number, options.data) for number in data.SOURCES}
    results = experiments.run(rows, experiments.FULL_GRID, options.seeds, options.jobs)
    print(write_report(results, options.out))
except (qk.InputError, OSError) as error:
    parser.error(str(error))
print(f"Tables and figures are in {options.out}")
