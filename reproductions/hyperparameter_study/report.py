"""Write the claims, tables and figures into a folder."""

from pathlib import Path

import pandas as pd

from ..claims import markdown
from . import claims, figures, tables
from .experiments import MAIN_BASES, Results


def write_report(results: Results, out: Path) -> str:
    everything = tables.combined(results)
    main, best = everything.where(basis=MAIN_BASES), tables.best_scores(results, everything)
    relabelled, orders = tables.relabelled(results), tables.orders(results)
    variants = tables.variants(results)
    found = [
        *claims.importance_claims(results, main),
        *claims.basis_claims(everything),
        *claims.marginal_claims(main),
        *claims.pipeline_claims(main, best),
        *claims.relabelling_claims(results, relabelled),
        *claims.appendix_claims(orders, variants),
    ]
    sections = {"claims": markdown(pd.DataFrame(found))}
    for name, table in {
        "relabelled": relabelled,
        "orders": orders,
        "variants": variants,
        "best": best,
    }.items():
        table.to_csv(out / f"{name}.csv")
        sections[name] = markdown(_condensed(table).reset_index())
    for name, figure in figures.draw(results, main, everything, best):
        figure.savefig(out / f"{name}.png", dpi=90)
    text = "".join(f"## {name.capitalize()}\n\n{table}\n\n" for name, table in sections.items())
    (out / "README.md").write_text(text, encoding="utf-8")
    return sections["claims"]


def _condensed(table: pd.DataFrame) -> pd.DataFrame:
    """Rounded, with the paper's figure and ours at each angle in one cell."""
    text = table.map(lambda value: f"{value:,.0f}" if value >= 100 else f"{value:z.2f}")
    if table.columns.nlevels == 1:
        return text
    return text.T.groupby(level=1, sort=False).agg(" / ".join).T
