"""A benchmark's result, as text and as one HTML page."""

from dataclasses import dataclass
from functools import partial
from math import comb, floor, log2
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from qkern.reports.page import templates
from qkern.reports.references import RANKING
from qkern.reports.words import Units, count, listing, paragraphs
from qkern.studies.ranking import signed_rank_p, signed_ranks

_MOST_PANELS = 24
_LEVEL = 0.05
_WINNERS = {"quantum_better": "quantum", "classical_better": "classical", "no_evidence": "neither"}
_ON_VERDICTS = (
    "On each table, each side chose its model on training rows and was scored on held-out ones. A "
    "side wins if the 95% interval of quantum minus classical excludes zero."
)
_ON_RANKING = (
    "A rank of 1 is the best score on a table. The p-value is that of Wilcoxon's signed-rank test "
    "against the first model, with Holm's correction for all pairs of models."
)


@dataclass(frozen=True, repr=False, kw_only=True)
class BenchmarkResult:
    """What `benchmark` found. Printing it gives the answer in words, and every score is held out.

    Attributes
    ----------
    table : DataFrame
        A row for each ``table``, ``model`` and number of ``features``. It has the model's ``side``
        and ``qubits``, its ``score``, the ``low`` and ``high`` ends of the 95% interval, and the
        ``metric``.
    ranking : DataFrame
        A row for each model that ran on every table, from the best ``mean_rank`` down, with its
        ``mean_score`` and its ``wins``. On each table, a model's number of features is tuned like
        its other settings. A ``p_value`` under 0.05 means that it differs from the first model.
    p_value : float or None
        The p-value of Friedman's test that all the models are alike. It is None for one table.
    verdicts : DataFrame
        A row for each table, with the verdict that a study would give, the scores of both sides,
        and the 95% interval of their difference.
    curves : DataFrame
        For each table and model, the score at several numbers of training rows.
    notes : dict
        For each table, the sentences that say what was done to its data, and which kernels were
        left out.
    refused : dict
        For each table that was left out, the reason.
    folder : pathlib.Path or None
        The folder that holds these results, if there is one.

    Examples
    --------
    >>> import qkern as qk
    >>> X, y = qk.make_ad_hoc(60, random_state=0)
    >>> tables = {"ad hoc": (X, y), "one class": (X, 0 * y)}
    >>> result = qk.benchmark(tables, feature_map="zz", cv=2, progress=False)
    >>> list(result.verdicts["table"]), list(result.refused)
    (['ad hoc'], ['one class'])
    """

    table: pd.DataFrame
    ranking: pd.DataFrame
    p_value: float | None
    verdicts: pd.DataFrame
    curves: pd.DataFrame
    notes: dict[str, list[str]]
    refused: dict[str, str]
    folder: Path | None

    def __repr__(self) -> str:
        sections = {
            "Verdict on each table": [*_lines(_verdicts(self)), _ON_VERDICTS],
            "Ranking across the tables": [*_lines(_ranking(self)), *_on_ranking(self)],
            "Left out": [f"{name}: {cause}" for name, cause in self.refused.items()],
        }
        titled = [
            [title, *(f"  {line}" for line in lines)] for title, lines in sections.items() if lines
        ]
        return paragraphs([_answer(self), *titled])


class ScoreRow(NamedTuple):
    """The scores of one table at one width, as text, in the order of `models_of`."""

    table: str
    features: str
    scores: list[str]  # A model that did not run there has an empty one.
    best: str


def models_of(result: BenchmarkResult) -> list[str]:
    """The names of the models, with the quantum ones first."""
    return list(result.table.sort_values("side", ascending=False, kind="stable")["model"].unique())


def score_rows(result: BenchmarkResult) -> list[ScoreRow]:
    """Where the tables have different metrics, each table's name is followed by its own."""
    models, rows = models_of(result), []
    is_mixed = result.verdicts["metric"].nunique() > 1
    for name, metric in zip(result.verdicts["table"], result.verdicts["metric"], strict=True):
        table, show = result.table[result.table["table"] == name], Units(metric).score
        for width, own in table.groupby("features", dropna=False):
            scores = own.set_index("model")["score"]
            rows.append(
                ScoreRow(
                    table=f"{name} ({Units(metric).name})" if is_mixed else name,
                    features="" if pd.isna(width) else str(width),
                    scores=[show(scores[model]) if model in scores else "" for model in models],
                    best=show(scores.max()),
                )
            )
    return rows


def _lines(frame: pd.DataFrame) -> list[str]:
    """A table as text, with the names in its first column flush left."""
    first = frame.columns[0]
    width = max(map(len, [first, *frame[first]]))
    names = frame[first].str.ljust(width)
    shown = frame.assign(**{first: names}).rename(columns={first: first.ljust(width)})
    sizes = {name: 1 + max(len(name), *shown[name].map(str).map(len)) for name in frame.columns[1:]}
    return shown.to_string(index=False, col_space=sizes).splitlines()


def _answer(result: BenchmarkResult) -> list[str]:
    tables, wins = len(result.verdicts), result.verdicts["verdict"].value_counts()
    lines = [
        f"Of {count(tables, 'table')}, quantum kernels won {wins.get('quantum_better', 0)} and "
        f"classical models won {wins.get('classical_better', 0)}.",
        _across_tables(result.verdicts),
    ]
    if result.p_value is not None:
        lines.append(_on_models(result.ranking, result.p_value))
    if result.refused:
        left_out = count(len(result.refused), "more table")
        lines.append(f"{left_out} could not be scored: {listing(list(result.refused))}.")
    return lines


def _tables_needed(tests: int) -> int:
    """Wilcoxon's smallest p-value on n tables is 2 / 2^n, which Holm multiplies by the tests."""
    return floor(log2(2 * max(tests, 1) / _LEVEL)) + 1


def _across_tables(verdicts: pd.DataFrame) -> str:
    if len(verdicts) < (needed := _tables_needed(1)):
        return f"It takes at least {needed} tables to show that one side is ahead in general."
    gaps = (verdicts["quantum"] - verdicts["classical"]).to_numpy()
    if (p_value := signed_rank_p(gaps)) >= _LEVEL:
        lead = "neither side is clearly ahead"
    elif signed_ranks(gaps).sum() > 0:
        lead = "the quantum side is ahead"
    else:
        lead = "the classical side is ahead"
    return f"Across the tables, {lead} (Wilcoxon's signed-rank test, p = {p_value:.2g})."


def _on_models(ranking: pd.DataFrame, p_value: float) -> str:
    differ = "differ by more than chance" if p_value < _LEVEL else "cannot be told apart"
    lead = "but it is not clearly ahead of any other"
    if behind := int((ranking["p_value"] < _LEVEL).sum()):
        lead = f"which is clearly ahead of {behind} of the others"
    return (
        f"Taken together, the {len(ranking)} ranked models {differ} (Friedman's test, p = "
        f"{p_value:.2g}). The best mean rank goes to {ranking['model'][0]}, {lead}."
    )


def _on_ranking(result: BenchmarkResult) -> list[str]:
    sentences, tables, ranked = [], len(result.verdicts), set(result.ranking["model"])
    if tables > 1:
        sentences.append(_ON_RANKING)
    if tables < (needed := _tables_needed(comb(len(ranked), 2))):
        sentences.append(
            f"With {len(ranked)} models, it takes at least {needed} tables to show that one of "
            "them is clearly ahead of another."
        )
    if unranked := [model for model in models_of(result) if model not in ranked]:
        sentences.append(
            f"These models did not run on every table, and so have no rank: {listing(unranked)}."
        )
    return sentences


def _ranking(result: BenchmarkResult) -> pd.DataFrame:
    ranking, metrics = result.ranking, set(result.verdicts["metric"])
    shown = ranking[["model", "side"]].copy()
    shown["mean rank"] = ranking["mean_rank"].map("{:.1f}".format)
    if len(metrics) == 1:
        units = Units(metrics.pop())
        shown[units.labelled("mean score")] = ranking["mean_score"].map(units.score)
    shown["times best"] = ranking["wins"]
    if len(result.verdicts) > 1:
        shown["p-value"] = ["" if pd.isna(p) else f"{p:.2g}" for p in ranking["p_value"]]
    return shown


def _verdicts(result: BenchmarkResult) -> pd.DataFrame:
    rows = []
    for row in result.verdicts.itertuples():
        units = Units(row.metric)
        rows.append(
            {
                "table": row.table,
                "winner": _WINNERS[row.verdict],
                "quantum": units.score(row.quantum),
                "classical": units.score(row.classical),
                "95% interval": units.bounds((row.low, row.high)),
                "metric": units.labelled(units.name),
            }
        )
    return pd.DataFrame(rows)


def benchmark_page(result: BenchmarkResult) -> str:
    # These bring in Matplotlib, which takes a third of a second to import.
    from qkern.reports.figures import svg
    from qkern.reports.plots.curves import curve_colours, score_curves

    metrics = result.verdicts.set_index("table")["metric"].head(_MOST_PANELS)
    colours = curve_colours(result.table)

    def panels(scores: pd.DataFrame, label: str) -> list[str]:
        drawings = []
        for table, metric in metrics.items():
            draw = partial(
                score_curves,
                scores=scores[scores["table"] == table],
                title=table,
                label=label,
                units=Units(metric),
                colours=colours,
            )
            drawings.append(svg(draw, width=2.1, height=1.4))
        return drawings

    # A classical model stands at the number of its features, which is that of most maps' qubits.
    by_width = result.table.assign(x=result.table["qubits"].fillna(result.table["features"]))
    page = templates().get_template("benchmark.html")
    return page.render(
        result=result,
        answer=_answer(result),
        verdicts=_verdicts(result),
        on_verdicts=_ON_VERDICTS,
        ranking=_ranking(result),
        on_ranking=_on_ranking(result),
        models=models_of(result),
        score_rows=score_rows(result),
        figures={
            "qubits": panels(by_width.dropna(subset="x"), "qubits"),
            "rows": panels(result.curves.assign(x=result.curves["rows"]), "training rows"),
        },
        colours=colours,
        references=[RANKING],
    )
