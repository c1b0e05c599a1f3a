"""What a contest's results depend on, which decides whether a folder's results are its own."""

from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from typing import Any

import numpy as np

from qkern.compiled import one_blas_thread
from qkern.data.examples import Examples
from qkern.folders import Identity
from qkern.studies.contest.contest import Contest
from qkern.studies.contest.racing import Thinner
from qkern.studies.families.own import answers_of
from qkern.studies.field.entries import Candidate, Role, Side
from qkern.studies.field.identity import Content
from qkern.studies.options import Options
from qkern.studies.splits import Fit


def identity_of(contest: Contest, options: Options, examples: Examples) -> Identity:
    protocol, scorer = contest.protocol, contest.metric.scorer
    fits = [(fit.train, fit.held_out) for fit in protocol.finals.fits]
    return {
        "data": examples.digest,
        "protocol": options.protocol,
        "quantum models": _side(contest, "quantum"),
        "classical models": _side(contest, "classical"),
        "engine": Content(options.sampler).digest,
        "metric": contest.metric.name if scorer is None else _scorer(contest),
        "preprocessing": options.preparation,
        "splits": Content(protocol.searched.positions, fits).digest,
        "racing": protocol.heats is not None,
        "seed": contest.seed,
        "version": version("qkern"),
    }


def _side(contest: Contest, side: Side) -> str:
    parts: list[Any] = []
    for candidate in contest.candidates:
        if candidate.side == side:
            parts += [candidate.name, candidate.compared, candidate.content]
            if candidate.role == Role.OWN and candidate.content and candidate.content.has_own_code:
                parts.append(_steady(partial(_answers, contest, candidate)))
    return Content(parts).digest


def _scorer(contest: Contest) -> str:
    metric, y = contest.metric, contest.protocol.searched.y
    n_classes = 2 if metric.classes is None else len(metric.classes)
    margins = np.random.default_rng(0).normal(size=(n_classes * (n_classes - 1) // 2, 3, len(y)))
    if metric.is_regression:
        margins = y[margins.argsort()]
    return Content(metric.scorer, _steady(partial(metric, y, margins))).digest


def _answers(contest: Contest, candidate: Candidate) -> np.ndarray:
    """What the first setting makes of a few hundred rows of one fit."""
    protocol, family = contest.protocol, candidate.families[0]
    thin, fit = Thinner(protocol.searched.labels, contest.seed), protocol.finals.fits[-1]
    split = contest.split(Fit(thin(fit.train), [thin(fit.new_rows)]), family.preparation)
    if (gram := next(family.grams(split, [0]), None)) is not None:
        return gram
    return answers_of(family.fit(0, split).model, split.X)


def _steady(compute: Callable[[], np.ndarray]) -> np.ndarray | None:
    """The values of the user's code, which show any file that it reads. None if they are random."""
    with one_blas_thread():
        first, second = compute(), compute()
    return first if Content(first).digest == Content(second).digest else None
