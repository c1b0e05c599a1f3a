"""Plans for a budget of device time: their scores, their time to find, and runs of them on Aer.

    uv run python benchmarks/plans.py FILE... [--backend fez] [--minutes 10] [--aer FEATURES]

Targets: 93% on breast cancer within 10 minutes (aim 1); on other tables, 3 points under the exact
quantum score on average (aim 1); a plan in 2 minutes (aim 30 s); and a run on Aer within 3 points
of the plan's predicted score.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import train_test_split
from timing import duration, header, row, run_qkern

import qkern as qk
from qkern.devices.noise import Calibrated, Noise
from qkern.devices.planned import measuring_on
from qkern.devices.providers import as_backend
from qkern.devices.rehearsal import noisy_sampler


def percent(score):
    return f"{100 * score:.1f}"


def planned(data, backend, minutes):
    """The whole command. Its scores are those of nested cross-validation, under noise."""
    with tempfile.TemporaryDirectory() as folder:
        budget = "--backend", backend, "--minutes", minutes
        seconds, _ = run_qkern("study", data, *budget, "--out", folder)
        summary = qk.load_study(folder).summary
    plan = summary.plan
    row(
        Path(data).stem,
        f"{plan.n_qubits} qubits x {plan.copies}, {plan.rows} rows, {plan.shots} shots",
        duration(plan.seconds),
        ", ".join(f"{percent(point.score)} in {point.minutes:g}" for point in plan.curve),
        percent(plan.exact_score),
        percent(summary.classical_score),
        duration(seconds),
    )
    return plan.exact_score - summary.quantum_score


def template_of(result, device, copies):
    step, in_bases = result.model["measure"], result.summary.plan.landmarks is None
    engine = qk.QiskitSampler(None, device, copies=copies)
    return engine.template(step.kernel_.program(step.n_features_in_), in_bases=in_bases)


def under_modelled_noise(result, device):
    """The study's model, which measures new rows under the noise that it was trained with."""
    noise = Noise.of(template_of(result, device, copies="auto"))
    return measuring_on(result.model, Calibrated(noise, result.summary.plan.shots, 1))


def rehearsed(data, backend, minutes, n_features):
    """Plan on two thirds of the rows, run the plan on Aer, and measure the rest there too."""
    frame = qk.read_table(data)
    X, y = frame.iloc[:, :-1], frame.iloc[:, -1]
    X, X_new, y, y_new = train_test_split(X, y, test_size=1 / 3, stratify=y, random_state=0)
    result = qk.study(X, y, backend=backend, minutes=minutes, n_features=n_features, progress=False)
    device, plan = as_backend(backend), result.summary.plan
    aer = noisy_sampler(template_of(result, device, copies=1))
    measured = qk.run_plan(result, aer, backend=device)
    modelled = under_modelled_noise(result, device).predict(X_new)
    row(
        Path(data).stem,
        f"{plan.n_qubits} qubits, {plan.rows} rows, {plan.shots} shots",
        percent(result.summary.quantum_score),
        percent(balanced_accuracy_score(y_new, modelled)),
        percent(balanced_accuracy_score(y_new, measured.predict(X_new))),
        len(y_new),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="+")
    parser.add_argument("--backend", default="fez")
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--aer", type=int, metavar="FEATURES", help="run plans this narrow on Aer")
    options = parser.parse_args()
    if options.aer:
        header("table", "plan", "predicted, %", "modelled, %", "on Aer, %", "new rows")
        for data in options.data:
            rehearsed(data, options.backend, options.minutes, options.aer)
    else:
        scores = "score in so many minutes, %", "exact, %", "classical, %"
        header("table", "plan", "device time", *scores, "planning")
        gaps = [planned(data, options.backend, options.minutes) for data in options.data]
        print(f"\nOn average the plans are {percent(np.mean(gaps))} points under the exact score.")
