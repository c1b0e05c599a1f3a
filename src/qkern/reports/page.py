"""A study as one HTML page, and as a few lines in a notebook."""

from functools import cache
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from qkern.errors import InputError
from qkern.files import replacing
from qkern.reports import advice, answer, scores, text, words
from qkern.reports.diagram import diagram
from qkern.reports.references import references
from qkern.studies.results.findings import Findings

if TYPE_CHECKING:
    import jinja2


def write_report(result: Findings, path: str | PathLike[str]) -> None:
    """Write a study's report as one HTML file, which needs no network and runs no script.

    Its first screen has the answer, the leaderboard, the device cost and what to do next. The
    evidence, the methods and the references follow. A study with a folder writes its own report.

    Parameters
    ----------
    result : StudyResult
        The result of `study` or `load_study`.
    path : str or path-like
        The file to write. If it exists, it is replaced.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import qkern as qk
    >>> X, y = qk.make_ad_hoc(40, random_state=0)
    >>> result = qk.study(X, y, grid={"time": 1, "basis": "inner", "C": 1}, protocol="paper")
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     qk.write_report(result, pathlib.Path(folder, "report.html"))
    """
    # These bring in Matplotlib, which takes a third of a second to import.
    from qkern.reports import figures, methods, readings
    from qkern.reports.plots.hyperparameters import recommended_analysis
    from qkern.reports.plots.outcomes import explained_shares, influence_shares

    if not isinstance(result, Findings):
        raise InputError("A report is made from the result of qk.study or qk.load_study.")
    analysis = recommended_analysis(result)
    page = _render(
        "report.html",
        result,
        analysis=analysis,
        figures=figures.illustrate(result, analysis),
        readings=readings,
        explained_shares=explained_shares,
        influence_shares=influence_shares,
        circuit=diagram(result),
        methods=methods.methods(result),
        references=references(result),
        code=methods.code(result),
    )
    with replacing(Path(path)) as partial:
        partial.write_text(page, encoding="utf-8")


def notebook_view(result: Findings) -> str:
    return _render("notebook.html", result)


def _render(template: str, result: Findings, **more: object) -> str:
    return (
        templates()
        .get_template(template)
        .render(
            study=result,
            summary=result.summary,
            units=words.Units(result.summary.metric),
            answer=answer.answer(result.summary),
            **more,
        )
    )


@cache
def templates() -> jinja2.Environment:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("qkern.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"advice": advice, "text": text, "words": words, "scores": scores}
    return environment
