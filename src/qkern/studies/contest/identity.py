"""What a contest's results depend on, which decides whether a folder's results are its own."""

from collections.abc import Callable
from functools import cache, partial
from importlib.metadata import version

import numpy as np
from sklearn.utils import check_random_state

from qkern.compiled import one_blas_thread
from qkern.data.examples import Examples
from qkern.folders import UNKNOWN, Identity
from qkern.studies.contest.contest import Contest
from qkern.studies.contest.racing import Thinner
from qkern.studies.families.own import answers_of
from qkern.studies.field.entries import Candidate, Role, Side
from qkern.studies.field.identity import Content
from qkern.studies.options import Options


def identity_of(contest: Contest, options: Options, examples: Examples) -> Identity:
    protocol, scorer = contest.protocol, contest.metric.scorer
    fits = [(fit.train, fit.held_out) for fit in protocol.finals.fits]
    engine = Content(options.sampler)
    return {
        "data": examples.digest,
        "protocol": options.protocol,
        "quantum models": _side(contest, "quantum"),
        "classical models": _side(contest, "classical"),
        "engine": engine.digest if engine.is_whole else UNKNOWN,
        "metric": contest.metric.name if scorer is None else _scorer(contest),
        "preprocessing": options.preparation,
        "splits": Content(protocol.searched.positions, fits).digest,
        "racing": protocol.heats is not None,
        "seed": contest.seed,
        "version": version("qkern"),
    }


def _side(contest: Contest, side: Side) -> str:
    parts = []
    for candidate in contest.candidates:
        if candidate.side == side and (content := candidate.content):
            digest = content.digest
            if candidate.role == Role.OWN:
                digest = _confirmed(content, partial(_answers, contest, candidate))
            if digest == UNKNOWN:
                return UNKNOWN
            parts.append((candidate.name, candidate.compared, digest))
    return Content(parts).digest


def _scorer(contest: Contest) -> str:
    metric, y = contest.metric, contest.protocol.searched.y
    X = contest.protocol.searched.as_given
    n_classes = 2 if metric.classes is None else len(metric.classes)
    margins = np.random.default_rng(0).normal(size=(n_classes * (n_classes - 1) // 2, 3, len(y)))
    if metric.is_regression:
        margins = y[margins.argsort()]
    return _confirmed(Content(metric.scorer, metric.config, X), lambda: [metric(y, margins, X)])


def _answers(contest: Contest, candidate: Candidate) -> list[np.ndarray]:
    """What each family's first setting makes of a few hundred rows of one fit."""
    thin = Thinner(contest.protocol.searched.labels, contest.seed)
    split_for = cache(partial(contest.split, thin.fit(contest.protocol.finals.fits[-1])))
    answers = []
    for family in candidate.families:
        split = split_for(family.preparation)
        gram = next(family.grams(split, [0]), None)
        if gram is None:
            answers.append(answers_of(family.fit(0, split).model, split.X))
        else:
            answers.append(gram.sum(axis=1))
    return answers


def _confirmed(content: Content, answers: Callable[[], list[np.ndarray]]) -> str:
    """A digest that also holds the answers of the user's code, unless they are random.

    Those show what its content cannot, such as a file that it reads. With neither, it is `UNKNOWN`.
    """
    if content.is_whole and content.is_familiar:
        return content.digest
    first, second = _seeded(answers), _seeded(answers)
    if first == second:
        return Content(content.digest, first).digest
    return content.digest if content.is_whole else UNKNOWN


def _seeded(answers: Callable[[], list[np.ndarray]]) -> str:
    """Their digest, under a fixed state of the generator that unseeded estimators draw from."""
    generator = check_random_state(None)
    state = generator.get_state()
    generator.seed(0)
    try:
        with one_blas_thread():
            found = answers()
    finally:
        generator.set_state(state)
    # Single precision drops the rounding that depends on the order of a sum over threads.
    return Content([a.astype("f4") if a.dtype.kind == "f" else a for a in found]).digest
