"""From the stored runs to tables, figures and verdicts."""

from pathlib import Path

import pandas as pd

import qkern as qk

from ..claims import Claim, markdown
from . import figures
from .claims import OUT_OF_REACH, fashion_claims, synthetic_claims
from .tables import beside_published, compact, summarise


def write_report(folder: Path) -> str:
    """Report on the parts whose runs are in the folder, and return the table of claims."""

    def read(name: str) -> pd.DataFrame:
        return pd.read_csv(folder / f"{name}.csv")

    claims, tables = list[Claim](), list[pd.DataFrame]()
    if (folder / "synthetic_runs.csv").exists():
        table = beside_published(summarise(read("synthetic_runs")))
        losses = read("synthetic_losses")
        table.to_csv(folder / "synthetic.csv", index=False)
        figures.synthetic_scores(table).savefig(folder / "synthetic.png")
        figures.loss_curves(losses).savefig(folder / "losses.png")
        claims += synthetic_claims(table, losses)
        tables.append(table)
    if (folder / "fashion_runs.csv").exists():
        table = summarise(read("fashion_runs"))
        baselines, pegasos = read("fashion_baselines"), read("pegasos_runs")
        table.to_csv(folder / "fashion.csv", index=False)
        figures.fashion_scores(table, baselines, pegasos).savefig(folder / "fashion.png")
        claims += fashion_claims(table, baselines, pegasos)
        tables.append(table)
    if not tables:
        raise qk.InputError(f"{folder} holds no runs to report on.")

    verdicts = pd.DataFrame(claims + OUT_OF_REACH)
    verdicts.to_csv(folder / "claims.csv", index=False)
    sections = [f"# Claims\n\n{markdown(verdicts)}"] + [
        f"# {name}: F1 (speed-up)\n\n{markdown(compact(rows))}"
        for name, rows in pd.concat(tables).groupby("data")
    ]
    (folder / "report.md").write_text("\n\n".join(sections) + "\n", encoding="utf-8")
    return markdown(verdicts)
