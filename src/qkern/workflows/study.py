"""The study: from a table to a verdict and a tuned model."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from qkern.checks import check_count
from qkern.data.columns import typed_like_a_file
from qkern.data.examples import Examples
from qkern.errors import InputError
from qkern.progress import progress_bar
from qkern.reports.text import describe
from qkern.studies.folder import StudyFolder
from qkern.studies.grid import GridSource
from qkern.studies.nested import Nested
from qkern.studies.paper import Paper
from qkern.studies.protocol import Findings, Protocol
from qkern.studies.request import Request
from qkern.studies.runner import run_tasks
from qkern.studies.summary import Verdict
from qkern.workflows.tables import Source, blaming


@dataclass(frozen=True, repr=False)
class StudyResult(Findings):
    """What a study found. Printing it gives the answer in words.

    Attributes
    ----------
    verdict : "quantum_better", "classical_better" or "no_evidence"; None in the paper's protocol
    summary : the scores, interval, recommended settings and notes, as in ``summary.json``
    trials, classical_trials : data frames with a row for each setting and outer fold
    model : a fitted scikit-learn pipeline with the recommended settings, which takes raw rows
    folder : where all this is stored, if anywhere
    """

    folder: Path | None

    @property
    def verdict(self) -> Verdict | None:
        return self.summary.verdict

    def __repr__(self) -> str:
        return describe(self.summary)


def study(
    X: Any,
    y: Any,
    groups: Any = None,
    grid: GridSource = "quick",
    protocol: str = "nested",
    random_state: int = 0,
    *,
    feature_map: str = "hamiltonian",
    metric: str | None = None,
    n_features: int | None = 5,
    max_rows: int | None = 1000,
    repeats: int = 2,
    n_jobs: int = -1,
    out: str | PathLike[str] | None = None,
    progress: bool = True,
) -> StudyResult:
    """Find out whether a quantum kernel helps to predict ``y`` from ``X``, and tune one.

    Parameters
    ----------
    X : data frame or (rows, columns) array
        Raw columns. They may hold text and gaps.
    y : (rows,) labels of two or more classes
    groups : (rows,) array, optional
        Rows with the same value, such as one patient's, stay on one side of every split.
    grid : "quick", "reduced", "full", a TOML file or a mapping from axes to values
    protocol : "nested" or "paper"
    random_state : int
        Seeds the folds, any sample of rows, the forest and the Haar state.
    feature_map : "hamiltonian", "iqp" or "zz"
    metric : "balanced_accuracy", "accuracy", "f1" or "roc_auc"
        By default balanced accuracy, or accuracy in the paper's protocol.
    n_features : int or None
        How many features to keep, by ANOVA F. Each takes a qubit. None keeps all.
    max_rows : int or None
        The nested search uses a sample of this many rows. None lifts the cap.
    repeats : int
        Of the nested cross-validation.
    n_jobs : int
        As in joblib: -1 uses all cores. It does not change the results.
    out : path, optional
        A folder for the results. The same call resumes an interrupted study in it.
    progress : bool
        Whether to show progress on standard error.
    """
    request = Request(
        protocol, feature_map, grid, metric, n_features, max_rows, repeats, random_state
    )
    plan = _plan(request, Examples.of(typed_like_a_file(X), y, groups))
    return _conduct(plan, None if out is None else StudyFolder(Path(out)), n_jobs, progress)


def study_table(source: Source, request: Request, out: Path | None, n_jobs: int) -> StudyResult:
    """Study a file or named data set, by default into a folder that is named after it."""
    name, examples, _ = source.read()
    with blaming(source.data):
        plan = _plan(request, examples)
    folder = StudyFolder.named_after(name, plan.identity()) if out is None else StudyFolder(out)
    return _conduct(plan, folder, n_jobs, progress=True)


def load_study(folder: str | PathLike[str]) -> StudyResult:
    """Open the folder of a finished study."""
    return StudyResult(**vars(StudyFolder(Path(folder)).read()), folder=Path(folder))


def _plan(request: Request, examples: Examples) -> Protocol:
    return (Nested if request.protocol == "nested" else Paper)(request, examples)


def _conduct(
    plan: Protocol, folder: StudyFolder | None, n_jobs: int, progress: bool
) -> StudyResult:
    if not check_count("The number of jobs", n_jobs, least=-1024):
        raise InputError("The number of jobs cannot be 0. Use -1 for all cores.")
    if folder is None:
        return StudyResult(**vars(_search(plan, None, n_jobs, progress)), folder=None)
    with folder.claimed(plan.identity()):
        if folder.is_complete():
            return load_study(folder.path)
        findings = _search(plan, folder, n_jobs, progress)
        folder.write(findings)
    return StudyResult(**vars(findings), folder=folder.path)


def _search(plan: Protocol, folder: StudyFolder | None, n_jobs: int, progress: bool) -> Findings:
    done = {} if folder is None else folder.finished()
    with progress_bar("Searching", plan.n_tasks, len(done), progress) as advance:

        def keep(index: int, result: np.ndarray) -> None:
            if folder is not None:
                folder.keep(index, result)
            advance()

        return plan.conclude(run_tasks(plan, done, keep, n_jobs))
