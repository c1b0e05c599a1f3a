"""What a benchmark measures on each table: the verdict, the scores and the learning curves."""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd

from qkern.errors import InputError
from qkern.studies.conduct import Study
from qkern.studies.contest.contest import Contest, Run, Stage
from qkern.studies.contest.rounds import Fold, Round
from qkern.studies.contest.tally import Tally
from qkern.studies.field.entries import Candidate
from qkern.studies.results.verdict import Judge

_SHARES = (1 / 8, 1 / 4, 1 / 2, 1)  # of the rows, along a learning curve
_CURVE_FOLDS = 5


def score_table(study: Study, run: Run) -> dict[str, Any]:
    """What a benchmark keeps of one table, as plain values."""
    contest, kinds = study.contest, _by_kind(study.contest.candidates)
    finals = contest.play(run).finals
    found, judge = study.compare(finals), study.judge(finals)
    metric = {"metric": contest.metric.name}
    low, high = found.interval or (None, None)
    return {
        "verdict": {
            **metric,
            "rows": len(contest.protocol.searched),
            "verdict": found.verdict,
            "quantum": found.quantum_score,
            "classical": found.classical_score,
            "low": low,
            "high": high,
        },
        "candidates": [_row(candidate, judge) | metric for candidate in contest.candidates],
        "models": [
            {"model": kind, "side": own[0].side, "score": judge.estimate(own).value}
            for kind, own in kinds.items()
        ],
        "curves": _learning_curves(contest, finals, kinds, run),
    }


def _by_kind(candidates: list[Candidate]) -> dict[str, list[Candidate]]:
    """The compared candidates of each model. A model is ranked once, across all its widths."""
    kinds = defaultdict(list)
    for candidate in candidates:
        if candidate.compared:
            kinds[candidate.kind].append(candidate)
    for kind, own in kinds.items():
        if len(own) > 1 and any(candidate.name == kind for candidate in own):
            raise InputError(
                f"One of qkern's own models is named {kind!r}. Give yours another name."
            )
    return kinds


def _row(candidate: Candidate, judge: Judge) -> dict[str, Any]:
    standing = judge.standing(candidate)
    return {
        "model": candidate.kind,
        "side": candidate.side,
        "features": candidate.width,
        "qubits": candidate.n_qubits if candidate.side == "quantum" else None,
        "score": standing.score,
        "low": standing.low,
        "high": standing.high,
    }


def _learning_curves(
    contest: Contest, finals: Tally, kinds: dict[str, list[Candidate]], run: Run
) -> list[dict[str, Any]]:
    """Train each fold's tuned setting of each model again, on shares of the fold's rows."""
    labels, stage = contest.protocol.searched.labels, finals.round
    folds, curve = stage.folds[:_CURVE_FOLDS], Round(stage.metric)
    rng = np.random.default_rng(contest.seed)
    for number, fold in enumerate(folds):
        whole = stage.outer_fit(fold)
        classes = pd.Series(rng.random(len(whole.train))).groupby(labels[whole.train])
        for place, share in enumerate(_SHARES):
            is_kept = (classes.rank(pct=True) <= share) | (classes.rank() <= 2)
            runs = curve.add(whole.train[is_kept], whole.held_out, only_tunes=False)
            curve.folds.append(Fold(repeat=place, number=number, tuning=[], testing=runs))
    alive = {c: np.zeros((len(curve.folds) + 1, len(c.settings)), bool) for c in contest.candidates}
    winners = {kind: finals.winners(own) for kind, own in kinds.items()}
    for row, fold in enumerate(curve.folds):
        for choices in winners.values():
            alive[choices[fold.number].candidate][row, choices[fold.number].position] = True
    scores = contest.play_round(curve, alive, run, Stage.CURVES).scores

    points = []
    for kind, choices in winners.items():
        for place in range(len(_SHARES)):
            own = [(choices[f.number], f.testing[0]) for f in curve.folds if f.repeat == place]
            rows = np.mean([len(curve.fits[run].train) for _, run in own])
            score = np.mean([scores[candidate][setting, run] for (candidate, setting), run in own])
            side = choices[0].candidate.side
            points.append({"model": kind, "side": side, "rows": round(rows), "score": float(score)})
    return points
