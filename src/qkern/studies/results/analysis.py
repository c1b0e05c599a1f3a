"""Which hyperparameters matter, and how: the analysis of Egginger, Sakhnenko and Lorenz (III-E)."""

from collections.abc import Mapping, Sequence
from copy import copy
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from qkern.checks import check_choice, check_number
from qkern.errors import InputError
from qkern.studies.field.draft import RESERVED_COLUMNS
from qkern.studies.metrics import METRICS
from qkern.studies.results.findings import DIFFERENCES, SCORES, Findings
from qkern.studies.results.importance import importances

type Study = Findings | pd.DataFrame

_FOLD = ["repeat", "fold"]


class _Source(NamedTuple):
    """What an analysis needs of one study."""

    trials: pd.DataFrame
    metric: str
    deviation: float | None  # of the features, which a table of trials does not record


class Analysis:
    """Find out from the trials of one study, or of several, how each hyperparameter matters.

    Scores are first averaged over their outer folds, and an R² under zero counts as zero. If a
    study raced its settings, the trials are those of the race, since only there were all scored.

    Parameters
    ----------
    studies : StudyResult, DataFrame, or a list or dict of those
        The studies, which must share their metric. A dictionary gives them names. A table such as
        ``result.trials`` may stand for a study, and its scores are then taken as they are.
    trim : float or dict, default=0.0
        The share of each study's largest geometric differences to leave out, or a dictionary with
        a share for each study. The paper takes 0.03 where nearly singular matrices give outliers.

    Attributes
    ----------
    trials : DataFrame
        The trials of all the studies. The column ``study`` has each one's name or position.
    metric : str
        The name of the metric that the trials were scored by.

    References
    ----------
    S. Egginger, A. Sakhnenko and J. M. Lorenz, "A hyperparameter study for quantum kernel methods",
    Quantum Machine Intelligence 6, 44 (2024), Section III-E.

    Examples
    --------
    >>> import qkern as qk
    >>> X, y = qk.make_ad_hoc(40, random_state=0)
    >>> grid = {"time": [0.5, 1, 2], "gamma": [0.1, 1], "C": [1, 10]}
    >>> analysis = qk.Analysis(qk.study(X, y, grid=grid, protocol="paper"))
    >>> analysis.hyperparameters
    ['time', 'basis', 'gamma', 'C']
    >>> analysis.marginal("time", "gamma").shape
    (6, 2)
    """

    def __init__(
        self,
        studies: Study | Sequence[Study] | Mapping[Any, Study],
        trim: float | Mapping[Any, float] = 0.0,
    ):
        named = _named(studies)
        shares = trim if isinstance(trim, Mapping) else dict.fromkeys(named, trim)
        if unknown := shares.keys() - named.keys():
            raise InputError(f"trim names {unknown.pop()!r}, which is not one of the studies.")
        tables = {name: _trimmed(source, shares.get(name, 0.0)) for name, source in named.items()}
        self.trials = pd.concat(
            [table.assign(study=[name] * len(table)) for name, table in tables.items()],
            ignore_index=True,
        )
        self._deviations = {name: source.deviation for name, source in named.items()}
        metric, *others = {source.metric for source in named.values()}
        if others:
            raise InputError(f"Studies of {metric} and of {others[0]} cannot be combined.")
        self.metric, self._importances = metric, dict[str, pd.DataFrame]()

    def __repr__(self) -> str:
        studies, varied = self.trials["study"].nunique(), ", ".join(self.hyperparameters)
        return f"Analysis(studies: {studies}, trials: {len(self.trials):,}, varying: {varied})"

    @property
    def targets(self) -> list[str]:
        """The results to analyse: ``test_score``, ``cv_score`` and any such as ``gd_rbf``."""
        return [*SCORES, *self.trials.filter(DIFFERENCES).dropna(axis=1, how="all")]

    @property
    def hyperparameters(self) -> list[str]:
        """The names of the hyperparameters that take more than one value."""
        return [name for name in self._axes if self.trials[name].nunique() > 1]

    def where(self, **values: Any) -> Analysis:
        """Narrow the analysis to some of its trials.

        Parameters
        ----------
        **values : dict
            For each hyperparameter that is named, the value or the list of values to keep.
            ``study`` and ``candidate`` may be named too.

        Returns
        -------
        analysis : Analysis
            A new analysis of the trials that match.
        """
        part = copy(self)
        part._importances = {}
        for name, wanted in values.items():
            column = part.trials[check_choice("A column", name, [*self._groups, *self._axes])]
            part.trials = part.trials[column.isin(wanted if np.ndim(wanted) else [wanted])]
        if part.trials.empty:
            raise InputError(f"No trial has {values}.")
        return part

    def importance(self, target: str = "test_score") -> pd.DataFrame:
        """Measure each hyperparameter's Gini importance in gradient-boosted trees.

        No kernel depends on C, so the target is first averaged over it.

        Parameters
        ----------
        target : str, default="test_score"
            The result to analyse, which is one of `targets`.

        Returns
        -------
        importances : DataFrame
            A row for each hyperparameter, from the most important down. The columns ``mean`` and
            ``std`` are taken over the studies, and each study's importances add up to 1.
        """
        if target not in self._importances:
            self._importances[target] = self._fit_importance(target)
        return self._importances[target].copy()

    def _fit_importance(self, target: str) -> pd.DataFrame:
        settings = self.settings(target).drop(columns="C", errors="ignore")
        shares = pd.DataFrame(
            importances(table.drop(columns="study"), target)
            for _, table in settings.groupby("study", sort=False)
        ).fillna(0.0)
        found = pd.DataFrame({"mean": shares.mean(), "std": shares.std(ddof=0)})
        return found.sort_values("mean", ascending=False, kind="stable")

    def marginal(
        self,
        *names: str,
        target: str = "test_score",
        best: Sequence[str] | None = None,
        choose_by: str = "cv_score",
        relative: bool = False,
    ) -> pd.DataFrame:
        """Average a target over all the settings that share each value of some hyperparameters.

        A study that tried fewer of those values than the others is left out, as it would bias
        the means.

        Parameters
        ----------
        *names : str
            The hyperparameters to group by. ``"study"`` may be one of them.
        target : str, default="test_score"
            The result to analyse, which is one of `targets`.
        best : sequence of str, default=None
            The hyperparameters to optimise and not to average over. By default gamma is
            optimised where bases are compared, and nothing is otherwise.
        choose_by : {"cv_score", "test_score"}, default="cv_score"
            The score to optimise them by. The paper takes the test score, which flatters a basis
            that has more settings to choose from.
        relative : bool, default=False
            Whether to divide each study's values by its largest mean. Geometric differences need
            that before several studies can be pooled.

        Returns
        -------
        marginal : DataFrame
            The ``mean`` and ``std`` of the target, indexed by the values of `names`.
        """
        if not names or len(set(names)) < len(names):
            raise InputError('Name each hyperparameter once, as in marginal("time", "gamma").')
        keys = [check_choice("A hyperparameter", name, ["study", *self._axes]) for name in names]
        if best is None:
            compares_bases = "basis" in keys and "gamma" not in keys
            best = ["gamma"] if compares_bases and "gamma" in self._axes else []
        best = [best] if isinstance(best, str) else best
        if both := set(best) & set(keys):
            raise InputError(f"{both.pop()} cannot be both shown and optimised.")
        settings = self.settings(target, best=best, choose_by=choose_by)
        cells = settings.groupby(list(dict.fromkeys(["study", *keys])))[target].mean()
        by_study = cells.groupby(level="study")
        if relative:
            settings[target] /= settings["study"].map(by_study.max())
        if "study" not in keys:
            tried = settings["study"].map(by_study.size())
            settings = settings[tried == tried.max()]
        grouped = settings.groupby(keys)[target]
        return pd.DataFrame({"mean": grouped.mean(), "std": grouped.std(ddof=0)})

    def sensitivity(self, name: str, target: str = "test_score") -> pd.DataFrame:
        """Measure how much a target varies with one hyperparameter while the others stay fixed.

        This is the measure of the paper's Table IV. It suits what cannot be tuned, such as
        ``feature_order`` and ``random_state``.

        Parameters
        ----------
        name : str
            The hyperparameter, which is one of `hyperparameters`.
        target : str, default="test_score"
            The result to analyse, which is one of `targets`.

        Returns
        -------
        sensitivity : DataFrame
            A row for each study, with the target's ``mean`` and its ``std`` over the
            hyperparameter. Both are averaged over the other settings.
        """
        check_choice("The hyperparameter", name, self.hyperparameters)
        settings = self.settings(target)
        fixed = settings.groupby(list(settings.columns.drop([name, target])), dropna=False)[target]
        parts = pd.DataFrame({"mean": fixed.mean(), "std": fixed.std(ddof=0)})
        return parts.groupby(level="study").mean()

    def suggested_scale(self, target: str = "cv_score") -> pd.DataFrame:
        """Find the standard deviation that the features have once the best time has scaled them.

        The best time, or bandwidth, is the one with the highest mean score over all the other
        settings, as in the paper's Section V.

        Parameters
        ----------
        target : {"cv_score", "test_score"}, default="cv_score"
            The score that decides which time is best.

        Returns
        -------
        scales : DataFrame
            A row for each study, and a column for each basis.
        """
        if None in self._deviations.values():
            raise InputError("A scale needs the studies themselves, and not only their trials.")
        settings = self.settings(check_choice("target", target, SCORES))
        settings["scale"] = settings.filter(["time", "bandwidth"]).max(axis=1)
        means = settings.groupby(["study", "basis", "scale"], as_index=False)[target].mean()
        best = means.loc[means.groupby(["study", "basis"])[target].idxmax()]
        best["scale"] *= best["study"].map(self._deviations)
        return best.pivot(index="study", columns="basis", values="scale")

    def settings(
        self, target: str = "test_score", best: Sequence[str] = (), choose_by: str = "cv_score"
    ) -> pd.DataFrame:
        """List each setting of each study with its target, averaged over the outer folds.

        Parameters
        ----------
        target : str, default="test_score"
            The result to analyse, which is one of `targets`.
        best : sequence of str, default=()
            The hyperparameters to optimise within each fold. They are left out of the table.
        choose_by : {"cv_score", "test_score"}, default="cv_score"
            The score to optimise them by.

        Returns
        -------
        settings : DataFrame
            A row for each study and setting, with a column for each hyperparameter and one for
            the target.
        """
        for name in best:
            check_choice("What is optimised", name, self._axes)
        check_choice("choose_by", choose_by, SCORES)
        check_choice("target", target, self.targets)
        trials, keys = self.trials, ["study", *(name for name in self._axes if name not in best)]
        folds = [name for name in _FOLD if name in trials]
        if best:
            trials = trials.loc[trials.groupby([*keys, *folds], dropna=False)[choose_by].idxmax()]
        if folds:
            trials = trials.groupby(keys, dropna=False, as_index=False)[target].mean()
        return trials[[*keys, target]].dropna(subset=target)

    @property
    def _groups(self) -> list[str]:
        return [name for name in ("study", "candidate") if name in self.trials]

    @property
    def _axes(self) -> list[str]:
        others = {*RESERVED_COLUMNS, *DIFFERENCES}
        return [name for name in self.trials if name not in others]


def _named(studies: Any) -> dict[Any, _Source]:
    if not isinstance(studies, Mapping):
        studies = dict(enumerate(studies if isinstance(studies, list | tuple) else [studies]))
    if not studies:
        raise InputError("An analysis needs at least one study.")
    return {name: _source(study) for name, study in studies.items()}


def _source(study: Any) -> _Source:
    if isinstance(study, Findings):
        summary = study.summary
        metric = summary.race_metric or summary.metric
        return _Source(study.trials, metric, summary.data.feature_deviation)
    if isinstance(study, pd.DataFrame) and set(SCORES) <= set(study):
        return _Source(study.reset_index(drop=True), "score", None)
    raise InputError("An analysis takes the results of qk.study or qk.load_study, or their trials.")


def _trimmed(source: _Source, share: float) -> pd.DataFrame:
    trials = source.trials
    if not 0 <= check_number("trim", share) < 1:
        raise InputError(f"trim must be a share from 0 to under 1, not {share}.")
    if "stage" in trials and (is_raced := trials["stage"] == "race").any():
        trials = trials[is_raced]
    differences = trials.filter(DIFFERENCES)
    return trials.assign(
        **trials[SCORES].clip(0 if source.metric in METRICS else None),
        **differences.where(differences <= differences.quantile(1 - share)),
    )
