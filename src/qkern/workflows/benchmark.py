"""The benchmark: one set of candidates over many tables and widths."""

import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import fields, replace
from functools import partial
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any
from uuid import uuid4

import pandas as pd

from qkern.data.examples import Examples
from qkern.data.writing import as_csv
from qkern.datasets import short_name
from qkern.errors import InputError
from qkern.files import replacing
from qkern.folders import UNKNOWN, Identity
from qkern.reports.benchmark import BenchmarkResult, benchmark_page
from qkern.reports.latex import as_latex
from qkern.studies.benchmark import score_table
from qkern.studies.conduct import Study
from qkern.studies.contest.cluster import active_cluster
from qkern.studies.field.identity import Content
from qkern.studies.options import Options
from qkern.studies.ranking import rank_models
from qkern.studies.results.folder import REPORT, BenchmarkFolder
from qkern.workflows.arrays import examples_of
from qkern.workflows.running import Running
from qkern.workflows.tables import Source

_STUDY_ONLY = ("seed", "protocol")  # The seed is called random_state here.


def benchmark(
    tables: Mapping[str, Sequence[Any]],
    *,
    random_state: int = 0,
    n_jobs: int = -1,
    out: str | PathLike[str] | None = None,
    progress: bool = True,
    **options: Any,
) -> BenchmarkResult:
    """Score one set of candidates on many tables, and rank them across the tables.

    A table that cannot be studied is named in the result, and the others go on.

    Parameters
    ----------
    tables : dict
        The tables by name. Each is ``(X, y)``, ``(X, y, groups)`` or ``(X, y, X_test, y_test)``,
        with parts as `study` takes them.
    random_state : int, default=0
        The seed of the folds and of every other random choice.
    n_jobs : int, default=-1
        How many tasks run at once, where -1 uses all cores. It does not change the results.
    out : str or path-like, default=None
        A folder for ``table.csv``, ``table.tex``, ``ranking.csv`` and ``report.html``. The same
        call resumes in it, and one with more tables scores only the new ones.
    progress : bool, default=True
        Whether to show progress on standard error.
    **options : dict
        The options of `study` that set up its contest: ``feature_map``, ``n_features``,
        ``quantum``, ``classical``, ``grid``, ``cv``, ``metric``, ``engine``, ``effort``,
        ``preprocessing``, ``max_rows``, ``repeats`` and ``shots``. A list for ``n_features`` scores
        every model at each of those widths.

    Returns
    -------
    result : BenchmarkResult
        The scores on each table, and the ranking across the tables.

    References
    ----------
    J. Demšar, "Statistical comparisons of classifiers over multiple data sets", Journal of Machine
    Learning Research 7, 1-30 (2006).

    Examples
    --------
    >>> import qkern as qk
    >>> tables = {"ad hoc": qk.make_ad_hoc(60, random_state=0)}
    >>> result = qk.benchmark(tables, feature_map="zz", cv=2, progress=False)
    >>> result.ranking["model"][0]
    'ZZ map'
    """
    known = [field.name for field in fields(Options) if field.name not in _STUDY_ONLY]
    if unknown := sorted(options.keys() - known):
        raise InputError(f"A benchmark has no option {unknown[0]!r}. It takes {', '.join(known)}.")
    if not isinstance(tables, Mapping):
        raise InputError('A benchmark takes its tables by name, as in {"iris": (X, y)}.')
    asked = Options(seed=random_state, **options)
    readers = {str(name): partial(_examples, table, asked) for name, table in tables.items()}
    folder = None if out is None else Path(out)
    return _benchmark(readers, asked, out=folder, n_jobs=n_jobs, progress=progress)


def _examples(table: Sequence[Any], options: Options) -> Examples:
    if not (isinstance(table, tuple | list) and 2 <= len(table) <= 4):
        raise InputError("A table is (X, y), (X, y, groups) or (X, y, X_test, y_test).")
    if len(table) == 4:
        return examples_of(*table[:2], test=table[2:], numeric=options.is_numeric)
    return examples_of(*table, numeric=options.is_numeric)


def benchmark_files(
    data: Sequence[str], columns: Source, options: Options, *, out: Path, n_jobs: int
) -> BenchmarkResult:
    """Run a benchmark on files or named data sets. ``columns`` applies to every one of them."""
    names, readers = [short_name(source) for source in data], {}
    for name, source in zip(names, data, strict=True):
        is_unique = names.count(name) == 1
        table = replace(columns, data=source)
        readers[name if is_unique else source] = partial(table.read, numeric=options.is_numeric)
    return _benchmark(readers, options, out=out, n_jobs=n_jobs, progress=True)


def _benchmark(
    readers: Mapping[str, Callable[[], Examples]],
    options: Options,
    *,
    out: Path | None,
    n_jobs: int,
    progress: bool,
) -> BenchmarkResult:
    folder = None if out is None else BenchmarkFolder(out)
    running = Running(folder=folder, n_jobs=n_jobs, progress=progress)
    scored, refused, names_by_rows = {}, {}, dict[str, str]()
    with folder.claimed(_identity(options)) if folder else nullcontext():
        for number, (name, read) in enumerate(readers.items(), start=1):
            if progress:
                print(f"Table {number} of {len(readers)}: {name}", file=sys.stderr)
            try:
                examples = read()
                if (first := names_by_rows.setdefault(examples.digest, name)) != name:
                    raise InputError(f"It has the same rows as {first}, which would count twice.")
                study = Study(options, examples)
                scored[name] = _scores(study, running, folder) | {"notes": _notes(study)}
            except InputError as error:
                _check_cluster()
                refused[name] = str(error)
                if progress:
                    print(f"It is left out. {error}", file=sys.stderr)
        if not scored:
            causes = " ".join(f"{name}: {cause}" for name, cause in refused.items())
            raise InputError(f"No table could be scored. {causes}".strip())
        result = _gathered(scored, refused, out)
        if out is not None:
            _write(result, out)
    return result


def _identity(options: Options) -> Identity:
    given = {field.name: Content(getattr(options, field.name)).digest for field in fields(options)}
    return given | {"version": version("qkern")}


def _check_cluster() -> None:
    """Raise an error if the cluster has gone, since that is no fault of a table."""
    if cluster := active_cluster():
        list(cluster.run(iter([]), n_jobs=1))


def _notes(study: Study) -> list[str]:
    omitted = [f"Not tried: {entry.name}. {entry.reason}" for entry in study.contest.field.omitted]
    return [*map(str, study.notes), *omitted]


def _scores(study: Study, running: Running, folder: BenchmarkFolder | None) -> dict[str, Any]:
    """A table's scores. The folder keeps them under a key for all that they depend on."""
    is_known = folder is not None and UNKNOWN not in study.identity.values()
    key = Content(study.identity).digest if is_known else uuid4().hex
    if folder and (kept := folder.kept_scores(key)) is not None:
        return kept
    running.check_time(study.contest)
    found = score_table(study, running.runner(study.contest, key))
    if folder:
        folder.keep_scores(key, found)
    return found


def _gathered(
    scored: dict[str, dict[str, Any]], refused: dict[str, str], out: Path | None
) -> BenchmarkResult:
    def frame(part: str) -> pd.DataFrame:
        return pd.DataFrame(
            {"table": name} | row for name, found in scored.items() for row in found[part]
        )

    ranking, p_value = rank_models(frame("models"))
    return BenchmarkResult(
        table=frame("candidates").astype({"features": "Int64", "qubits": "Int64"}),
        ranking=ranking,
        p_value=p_value,
        verdicts=pd.DataFrame({"table": name} | found["verdict"] for name, found in scored.items()),
        curves=frame("curves"),
        notes={name: found["notes"] for name, found in scored.items()},
        refused=refused,
        folder=out,
    )


def _write(result: BenchmarkResult, out: Path) -> None:
    for name, text in {
        "table.csv": as_csv(result.table),
        "table.tex": as_latex(result),
        "ranking.csv": as_csv(result.ranking),
        REPORT: benchmark_page(result),
    }.items():
        with replacing(out / name) as partial_file:
            partial_file.write_text(text, encoding="utf-8")
