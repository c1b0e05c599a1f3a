"""The default study on real tables: its time, and how far the quantum side is from the classical.

    uv run python benchmarks/tables.py FILE... [--thorough]

Targets: the quantum score at most 2 points under the best classical candidate's, on average;
under 2 GB; and a thorough study in ten times the default's time.
"""

import argparse
import tempfile
from pathlib import Path

from timing import duration, header, row, run_qkern

import qkern as qk


def study(file, *options, title):
    with tempfile.TemporaryDirectory() as scratch:
        seconds, peak = run_qkern("study", file, "--out", scratch, *options)
        result = qk.load_study(scratch)
    classical = result.leaderboard.query("side == 'classical'")["score"].max()
    scores = f"{100 * result.summary.quantum_score:.1f}", f"{100 * classical:.1f}"
    row(title, *scores, result.verdict, f"{peak / 1e6:,.0f} MB", duration(seconds))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--thorough", action="store_true")
    options = parser.parse_args()
    header("table", "quantum, %", "best classical, %", "verdict", "memory", "time")
    for file in options.files:
        name = file.name.partition(".")[0]
        study(file, title=name)
        if options.thorough:
            study(file, "--effort", "thorough", title=f"{name}, thorough")
