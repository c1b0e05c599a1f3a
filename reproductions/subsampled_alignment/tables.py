"""Appendix E's tables, ours and the paper's, in one layout."""

from pathlib import Path

import pandas as pd

from .settings import OPTIMIZERS

FAMILY = ["data", "optimizer", "ansatz"]  # the settings that share one full kernel
SETTING = [*FAMILY, "k", "s"]


def summarise(runs: pd.DataFrame) -> pd.DataFrame:
    """Means over the runs of each setting. The paper's optimisers also get their speed-ups."""
    groups = runs.groupby(SETTING, sort=False)
    table = groups.mean().drop(columns=["seed", "C"], errors="ignore")
    table = _beside_full(table.assign(run_sd=groups.f1.std(ddof=0)).reset_index(), "f1", "queries")
    return table.assign(speed_up=table.pop("full_queries") / table.queries)


def published() -> pd.DataFrame:
    """The paper's figures for the synthetic data and for BRACS's larger task, NBU against AFD.

    Its text identifies the synthetic tables for SPSA. The other two for each data set are taken to
    be Adam's and then gradient descent's, the order of its BRACS tables.
    """
    return _beside_full(pd.read_csv(Path(__file__).with_name("published.csv")), "f1")


def beside_published(table: pd.DataFrame) -> pd.DataFrame:
    paper = published().set_index(SETTING)[["roc_auc", "f1", "speed_up"]]
    return table.join(paper.add_prefix("paper_"), on=SETTING)


def compact(table: pd.DataFrame) -> pd.DataFrame:
    """One data set's "F1 (speed-up)", with a row for each k and s."""
    table = table[table.optimizer.isin(OPTIMIZERS)]
    cells = table.assign(
        column=table.optimizer.str.removesuffix("-paper") + " " + table.ansatz,
        cell=[
            f"{f1:.2f} ({times:,.{int(times < 10)}f})"
            for f1, times in zip(table.f1, table.speed_up, strict=True)
        ],
    )
    wide = cells.pivot(index=["k", "s"], columns="column", values="cell")[cells.column.unique()]
    return wide.sort_index(ascending=[False, True]).reset_index()


def _beside_full(table: pd.DataFrame, *columns: str) -> pd.DataFrame:
    is_full = table.optimizer.isin(OPTIMIZERS) & (
        table.groupby("data").k.transform("max") == table.k
    )
    full = table[is_full].set_index(FAMILY)[list(columns)].add_prefix("full_")
    return table.assign(is_full=is_full).join(full, on=FAMILY)
