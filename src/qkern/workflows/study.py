"""The study: from a table to a verdict and a tuned model."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import joblib
import pandas as pd

from qkern.data.examples import Examples
from qkern.datasets import short_name
from qkern.devices.planned_study import Budget, PlannedStudy
from qkern.engines import Engine
from qkern.errors import InputError
from qkern.models.calibration import CalibratedModel
from qkern.reports.advice import (
    advised_classical,
    advises_quantum,
    holds_advised_classical,
    learnt_nothing,
)
from qkern.reports.page import notebook_view, write_report
from qkern.reports.text import describe
from qkern.studies.conduct import Study
from qkern.studies.controls import control_studies
from qkern.studies.field.grid import GridSource
from qkern.studies.options import Options
from qkern.studies.paper import PaperStudy
from qkern.studies.results.findings import Findings
from qkern.studies.results.folder import CLASSICAL_MODEL, MODEL, REPORT, StudyFolder
from qkern.studies.results.summary import Verdict
from qkern.workflows.arrays import examples_of
from qkern.workflows.running import Running
from qkern.workflows.tables import Source, blaming


@dataclass(frozen=True, repr=False)
class StudyResult(Findings):
    """What a study found. Printing it gives the answer in words.

    Attributes
    ----------
    verdict : {"quantum_better", "classical_better", "no_evidence"} or None
        One side is better if the 95% interval of the difference between their held-out scores
        excludes zero. The paper's protocol gives no verdict.
    leaderboard : DataFrame
        Each candidate's ``name``, ``side`` and held-out ``score``, and the ``low`` and ``high``
        ends of the score's 95% interval.
    omitted : DataFrame
        The ``name`` of each kernel that the study left out, and the ``reason``. The verdict does
        not speak for those.
    summary : Summary
        The scores, the interval, the recommended settings, any plan for a device and the notes on
        the data. Its fields are those of ``summary.json``.
    trials : DataFrame
        A row for each quantum setting in each outer fold, with its scores.
    classical_trials : DataFrame
        The same for the classical side.
    model : Pipeline
        The recommended quantum model, fitted. It takes raw rows.
    calibrated_model : CalibratedModel
        The same classifier, with ``predict_proba``.
    classical_model : Pipeline or None
        The best of qkern's own classical models, fitted. Folders from before 0.4.0 hold none.
    calibrated_classical_model : CalibratedModel
        That classifier, with ``predict_proba``.
    diagnosis : Diagnosis or None
        The recommended kernel's spectrum, concentration and model complexity.
    rows : list of int or None
        The positions of the rows that the model was fitted on, if it took only a sample.
    plan_rows : DataFrame or None
        The prepared rows that `run_plan` measures, if the study had a budget of device time.
    controls : dict
        The scores and verdicts on "shuffled" and on "planted" labels, if they were asked for.
    folder : Path or None
        Where all this is stored, if anywhere.

    Examples
    --------
    >>> import qkern as qk
    >>> X, y = qk.make_ad_hoc(random_state=0)
    >>> result = qk.study(X, y, feature_map="zz", grid={"bandwidth": 1, "C": 1}, repeats=1)
    >>> list(result.leaderboard.columns)
    ['name', 'side', 'score', 'low', 'high']
    >>> result.model.predict(X[:3]).shape
    (3,)
    """

    @property
    def verdict(self) -> Verdict | None:
        return self.summary.verdict

    @property
    def leaderboard(self) -> pd.DataFrame:
        return pd.DataFrame(map(asdict, self.summary.leaderboard))[
            ["name", "side", "score", "low", "high"]
        ]

    @property
    def omitted(self) -> pd.DataFrame:
        return pd.DataFrame(map(asdict, self.summary.omitted), columns=["name", "reason"])

    @property
    def calibrated_model(self) -> CalibratedModel:
        return CalibratedModel(self.model)

    @property
    def calibrated_classical_model(self) -> CalibratedModel:
        return CalibratedModel(self.classical_model)

    def __repr__(self) -> str:
        return describe(self, self.folder)

    def _repr_html_(self) -> str:
        return notebook_view(self)


def study(
    X: Any,
    y: Any,
    groups: Any = None,
    grid: GridSource | None = None,
    protocol: str = "nested",
    random_state: int = 0,
    *,
    feature_map: Any = None,
    n_features: int | str | list[int | None] | None = "auto",
    quantum: Mapping[str, Any] | None = None,
    classical: Mapping[str, Any] | None = None,
    cv: Any = None,
    test: tuple[Any, Any] | tuple[Any, Any, Any] | None = None,
    metric: Any = None,
    engine: Engine | str = "auto",
    effort: str = "quick",
    backend: Any = None,
    minutes: float | None = None,
    preprocessing: str | None = None,
    roles: Mapping[str, str] | None = None,
    max_rows: int | None = 1000,
    repeats: int | None = None,
    shots: int | None = None,
    controls: bool = False,
    n_jobs: int = -1,
    out: str | PathLike[str] | None = None,
    progress: bool = True,
) -> StudyResult:
    """Find out whether a quantum kernel helps to predict ``y`` from ``X``, and tune one.

    Quantum kernels and classical models are tuned on the same rows, and are then compared on rows
    that played no part in the tuning. The best model of each side is fitted and handed over.

    Parameters
    ----------
    X : DataFrame or array of shape (rows, columns)
        The raw columns. They may hold text and gaps.
    y : array of shape (rows,) or str
        Labels of two or more classes, or a quantity. A string is the name of a column of ``X``.
    groups : array of shape (rows,) or str, default=None
        Rows with the same value, such as one patient's, stay on one side of every split. A string
        is the name of a column of ``X``.
    grid : {"quick", "reduced", "full"}, path or dict, default=None
        Settings that are all tried, with no race. A dictionary or a TOML file maps each axis to its
        values. A grid takes the Hamiltonian map and five features, unless you name others.
    protocol : {"nested", "paper"}, default="nested"
        Nested cross-validation gives a verdict. The paper's protocol [1]_ reports the best test
        scores of one split, which are optimistic, and so gives none.
    random_state : int, default=0
        It seeds the folds, any sample of rows, the trees and the Hamiltonian map's initial state.
    feature_map : str, FeatureMap, circuit, callable or list of those, default=None
        By default the Hamiltonian, IQP and ZZ maps all compete. A string names a built-in map, such
        as "zz" or "angle". A circuit is Qiskit's or an OpenQASM 3 file, and a callable makes a map
        from the number of features. The parameters that you give a map are kept, and the others
        are searched.
    n_features : "auto", int, None or list, default="auto"
        How many features the models get, where None stands for all. By default they try both five
        and all. If you fix the number, the classical side is held to it too.
    quantum : dict, default=None
        Your own models by name, which replace the default maps. A model is a kernel, an estimator,
        a pair of one of those and a grid of its parameters, or `Precomputed`. Unless you fix
        ``n_features``, estimators and kernel functions get ``X`` as it is.
    classical : dict, default=None
        Your own models by name, which join the classical side.
    cv : splitter, int or list of splits, default=None
        The outer splits, as in scikit-learn. If each of them trains only on earlier rows, so do the
        inner ones. By default there are five shuffled folds.
    test : tuple (X, y) or (X, y, groups), default=None
        Held-out rows to score on, in place of outer folds.
    metric : str or scorer, default=None
        One of "balanced_accuracy", "accuracy", "f1", "roc_auc", "average_precision" and "r2", or a
        scorer of scikit-learn or its name. By default it is balanced accuracy for classes and R²
        for a quantity. Asking for "r2" makes ``y`` a quantity.
    engine : str or Engine, default="auto"
        What simulates the quantum kernels. It may add noise, as ``Shots(1024, readout=0.01)`` does.
    effort : {"quick", "thorough"}, default="quick"
        A thorough study adds kernels that are trained, on both sides, and a search for the circuit.
    backend : BackendV2 or str, default=None
        Search only for models that this device can run within ``minutes``, and score them under its
        noise. A name, such as "fez", stands for Qiskit's snapshot of that IBM device. `run_plan`
        then runs the recommended model.
    minutes : float, default=None
        The device time for training and for 100 predictions together.
    preprocessing : {"patterns", "anova", "uncorrelated", "pca", "none"}, default=None
        How the features are chosen. By default that is "patterns", which also sees curves and pairs
        of columns that matter only together. The paper's protocol takes "anova".
    roles : dict, default=None
        It says of some columns of ``X`` that they hold a "number" or a "category". They are then
        used even if they look like IDs or dates.
    max_rows : int or None, default=1000
        The nested search uses a sample of this many rows. None lifts the cap.
    repeats : int, default=None
        How often the five folds are drawn anew. By default that is twice.
    shots : int, default=None
        Select, score and fit with this many shots for each circuit, in place of exact values.
    controls : bool, default=False
        Whether to repeat the study on shuffled and on planted labels, to show what it can detect.
    n_jobs : int, default=-1
        How many tasks run at once, where -1 uses all cores. It does not change the results.
    out : path, default=None
        A folder for the results and the report. The same call resumes an interrupted study in it.
    progress : bool, default=True
        Whether to show progress on standard error.

    Returns
    -------
    result : StudyResult
        The verdict, the leaderboard and the fitted models. Printing it gives the answer in words.

    References
    ----------
    .. [1] S. Egginger, A. Sakhnenko and J. M. Lorenz, "A Hyperparameter Study for Quantum Kernel
       Methods".

    Examples
    --------
    >>> import qkern as qk
    >>> X, y = qk.make_ad_hoc(random_state=0)
    >>> result = qk.study(X, y, feature_map="zz", repeats=1)
    >>> print(result.verdict, result.leaderboard["name"][0])
    quantum_better ZZ map, all 2 features
    """
    options = Options(
        protocol=protocol,
        feature_map=feature_map,
        grid=grid,
        n_features=n_features,
        quantum=quantum,
        classical=classical,
        cv=cv,
        metric=metric,
        preprocessing=preprocessing,
        max_rows=max_rows,
        repeats=repeats,
        shots=shots,
        engine=engine,
        effort=effort,
        seed=random_state,
    )
    budget = Budget.of(backend, minutes, options)
    examples = examples_of(X, y, groups, test=test, numeric=options.is_numeric, roles=roles)
    folder = None if out is None else StudyFolder(Path(out))
    running = Running(folder=folder, n_jobs=n_jobs, progress=progress)
    return _conduct(_arranged(options, examples, budget), running, with_controls=controls)


def study_table(
    source: Source,
    options: Options,
    budget: Budget | None,
    *,
    controls: bool,
    out: Path | None,
    n_jobs: int,
) -> StudyResult:
    """Study a file or named data set, by default into a folder that is named after it."""
    examples = source.read(numeric=options.is_numeric)
    with blaming(source.data):
        arranged = _arranged(options, examples, budget)
    if out is None:
        out = StudyFolder.named_after(short_name(source.data), arranged.identity).path
    running = Running(folder=StudyFolder(out), n_jobs=n_jobs, progress=True)
    return _conduct(arranged, running, with_controls=controls)


def load_study(folder: str | PathLike[str]) -> StudyResult:
    """Open the folder of a finished study, from this release or any earlier one.

    Parameters
    ----------
    folder : path
        What was given as ``out`` to `study`, or as ``--out`` to ``qkern study``.

    Returns
    -------
    result : StudyResult
        The same as the study returned.

    Examples
    --------
    >>> import tempfile
    >>> import qkern as qk
    >>> X, y = qk.make_ad_hoc(random_state=0)
    >>> grid = {"bandwidth": 1, "C": 1}
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     result = qk.study(X, y, feature_map="zz", grid=grid, repeats=1, out=folder)
    ...     qk.load_study(folder).verdict == result.verdict
    True
    """
    return StudyResult(**vars(StudyFolder(Path(folder)).read()))


def advised_model(folder: Path) -> tuple[Path, str]:
    """The file of the model that a finished study advises, and words that name it."""
    study = load_study(folder)
    if advises_quantum(study.summary):
        file, name, is_saved = MODEL, study.summary.candidate, study.model is not None
    else:
        file, name = CLASSICAL_MODEL, advised_classical(study.summary).name
        is_saved = holds_advised_classical(study)
    if is_saved:
        return folder / file, f"{name}, in {folder / file}"
    message = f"The study advises {name!r}, and {folder} does not hold that model."
    if learnt_nothing(study.summary):
        message = "The study advises no model, since none did better than predicting the mean."
    if saved := [str(folder / n) for n in (CLASSICAL_MODEL, MODEL) if (folder / n).is_file()]:
        message += f" To predict with another, name its file: {' or '.join(saved)}."
    raise InputError(message)


def rebuild_report(folder: Path) -> Path:
    write_report(load_study(folder), folder / REPORT)
    return folder / REPORT


def _arranged(options: Options, examples: Examples, budget: Budget | None) -> Study:
    if budget is not None:
        return PlannedStudy(options, examples, budget)
    return (PaperStudy if options.protocol == "paper" else Study)(options, examples)


def _conduct(arranged: Study, running: Running, *, with_controls: bool) -> StudyResult:
    controls = control_studies(arranged) if with_controls else {}
    folder = running.folder

    def search() -> Findings:
        running.check_time(arranged.contest)
        decision = arranged.decide(running.runner(arranged.contest, "own"))
        threads = min(joblib.effective_n_jobs(running.n_jobs), 2)  # Each holds large matrices.
        return arranged.conclude(decision, threads=threads, progress=running.progress)

    def controlled(findings: Findings) -> Findings:
        found = {}
        for name, control in controls.items():
            run = running.runner(control.contest, name, f" ({name} labels)")
            found[name] = control.compare(control.contest.play(run).finals)
        return replace(findings, controls=found)

    if folder is None:
        return StudyResult(**vars(controlled(search())))
    with folder.claimed(arranged.identity):
        is_stale = not folder.is_complete()
        if is_stale:
            findings = replace(search(), folder=folder.path)
            folder.write(findings)
        else:
            findings = folder.read()
        if controls and not findings.controls:
            findings, is_stale = controlled(findings), True
            folder.write_controls(findings.controls)
        if is_stale or REPORT not in folder.contents():
            write_report(findings, folder.path / REPORT)
    return StudyResult(**vars(findings))
