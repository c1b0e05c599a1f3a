"""Whether the default study's verdict is right in both directions.

    uv run python benchmarks/verdicts.py advantages
    uv run python benchmarks/verdicts.py false-wins

Advantages: the default study should find 90% of those that are found when the right map is named.
False wins: at most 2.5% of the tables with shuffled labels or classical structure.
"""

import argparse
from collections import Counter
from itertools import cycle, product

import numpy as np
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.tree import DecisionTreeClassifier
from timing import header, row

import qkern as qk
from qkern.data.examples import Examples
from qkern.studies.conduct import Study
from qkern.studies.options import Options
from qkern.workflows.running import Running

ROWS = 400
MAPS = {"hamiltonian": qk.HamiltonianEvolution(1.0), "iqp": qk.IQP(0.5), "zz": qk.ZZ(0.5)}
ASKED = [None, "hamiltonian", "iqp", "zz", "angle", "reuploading"]


def advantages(seed):
    """Tables on which a kernel of qkern wins, each with its kind and that kernel's map."""
    for width, draw in product((2, 3), range(3)):
        yield "ad hoc", "zz", *qk.make_ad_hoc(ROWS, width, random_state=[seed, width, draw])
    for (name, feature_map), width in product(MAPS.items(), range(3, 9)):
        rng = np.random.default_rng([seed, width, len(name)])
        X = rng.normal(size=(ROWS, width))
        kernels = [qk.ProjectedKernel(feature_map, feature_map.n_qubits(width))]
        if width % 3 == 1:
            kernels.append(qk.ProjectedKernel(feature_map, 1, gamma=3.0))
        for kernel in kernels:
            yield f"relabelled, {name}", name, X, qk.relabel(rbf_kernel(X), kernel(X), rng)


def sines(X, rng):
    return np.sin(rng.uniform(1, 4, 2) * X[:, :2] + rng.uniform(0, 6, 2)).sum(axis=1) > 0


def product_of_sines(X, rng):
    return np.sin(rng.uniform(1, 3, 2) * X[:, :2]).prod(axis=1) > 0


def tree(X, rng):
    return (
        DecisionTreeClassifier(max_depth=4, splitter="random", random_state=0)
        .fit(X[:40], np.arange(40) % 2)
        .predict(X)
        == 1
    )


STRUCTURES = {
    "shuffled": lambda X, rng: rng.permutation(len(X)) % 2 == 1,
    "sum of sines": sines,
    "product of sines": product_of_sines,
    "XOR": lambda X, rng: X[:, 0] * X[:, 1] > 0,
    "checkerboard": lambda X, rng: np.floor(X[:, :2]).sum(axis=1) % 2 == 1,
    "tree": tree,
}


def classical_tables(seed, count):
    """Each structure meets each map, on Gaussian or uniform rows, with 0 or 5% label noise."""
    pairs = cycle(product(STRUCTURES, ASKED))
    for number, (structure, asked) in zip(range(count), pairs, strict=False):
        rng = np.random.default_rng([seed, number])
        shape = ROWS, rng.integers(2, 7)
        X = rng.normal(size=shape) if rng.random() < 0.5 else rng.uniform(-2, 2, shape)
        while not 0.15 < (y := STRUCTURES[structure](X, rng)).mean() < 0.85:
            X = rng.permutation(X)
        yield structure, asked, X, y ^ (rng.random(ROWS) < rng.choice([0, 0.05]))


def summarise(X, y, options, **asked):
    """A study's comparison. Its model, diagnostics and report have no part in that."""
    study = Study(Options(**asked), Examples.of(X, y))
    run = Running(folder=None, n_jobs=options.jobs, progress=False).runner(study.contest, "own")
    found = study.compare(study.contest.play(run).finals)
    if options.verbose:
        scores = f"{found.quantum_score:.3f} {found.classical_score:.3f}"
        print(X.shape, asked, found.verdict, scores, flush=True)
    return found


def count_advantages(options):
    tables, found, missed = Counter(), Counter(), Counter()
    for kind, name, X, y in advantages(options.seed):
        outcome = found
        if summarise(X, y, options).verdict != "quantum_better":
            is_there = summarise(X, y, options, feature_map=name).verdict == "quantum_better"
            outcome = missed if is_there else Counter()
        tables.update([kind, "all"])
        outcome.update([kind, "all"])
    header("tables", "count", "found by default", "found only with the map named")
    for key in sorted(tables, key="all".__eq__):
        row(key, tables[key], found[key], missed[key])


def count_false_wins(options):
    found = {}
    for structure, asked, X, y in classical_tables(options.seed, options.count):
        if options.only in (None, structure):
            summary = summarise(X, y, options, feature_map=asked, effort=options.effort)
            found.setdefault(structure, []).append(summary)
    header("labels", "tables", "quantum wins", "classical wins", "quantum, %", "classical, %")
    for structure, summaries in (found | {"all": sum(found.values(), [])}).items():  # noqa: RUF017
        verdicts = Counter(summary.verdict for summary in summaries)
        scores = 100 * np.mean([[s.quantum_score, s.classical_score] for s in summaries], axis=0)
        wins = verdicts["quantum_better"], verdicts["classical_better"]
        row(structure, len(summaries), *wins, *scores.round(1))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=["advantages", "false-wins"])
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--count", type=int, default=108, help="tables, for false wins")
    parser.add_argument("--only", choices=STRUCTURES)
    parser.add_argument("--effort", default="quick")
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("--verbose", action="store_true")
    options = parser.parse_args()
    (count_advantages if options.measure == "advantages" else count_false_wins)(options)
