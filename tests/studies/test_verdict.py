"""The rules of the verdict, on scores that are made up."""

import numpy as np
import pytest

from qkern.data.examples import Examples
from qkern.studies.contest.playing import all_settings
from qkern.studies.contest.rounds import Fold, Round
from qkern.studies.contest.tally import Tally
from qkern.studies.families.own import Estimator
from qkern.studies.field.entries import Candidate, Role
from qkern.studies.metrics import Metric
from qkern.studies.results.verdict import Judge

ROWS = np.arange(1000)


def compare(**tuned_and_tested):
    """Each model has one setting, with a score in tuning and a test score on each of four folds."""
    examples = Examples.of(np.random.default_rng(0).normal(size=(1000, 1)), ROWS % 2)
    finals, scores = Round(Metric("accuracy", examples.classes)), {}
    for number, test in enumerate(np.split(ROWS, 4)):
        testing, tuning = finals.add(np.delete(ROWS, test), [test, test], only_tunes=False)
        finals.folds.append(Fold(0, number, [tuning], [testing]))
    for name, (tuned, tested) in tuned_and_tested.items():
        candidate = Candidate(
            kind=name,
            side="quantum" if name == "circuit" else "classical",
            role=Role.TWIN if "twin" in name else Role.OWN,
            families=[Estimator(preparation=None, estimator=None)],
        )
        runs = np.column_stack(np.broadcast_arrays(tested, tuned, np.zeros(4))[:2])
        scores[candidate] = runs.reshape(1, -1)
    return Judge(Tally(finals, all_settings(finals, list(scores)), scores), examples).compare(1)


@pytest.mark.parametrize(
    ("overlooked", "verdict"), [(0.89, "quantum_better"), (0.9, "no_evidence")]
)
def test_a_quantum_win_must_beat_every_single_classical_model(overlooked, verdict):
    found = compare(circuit=(0.9, 0.9), chosen=(0.8, 0.6), overlooked=(0.7, overlooked))
    assert found.classical_score == pytest.approx(0.6)
    assert found.interval[0] > 0.2
    assert found.verdict == verdict


def test_a_quantum_win_must_beat_its_twins_together():
    first, second = [0.7, 0.7, 0.5, 0.5], [0.5, 0.5, 0.7, 0.7]
    twins = {"twin": (first, np.add(first, 0.2)), "other_twin": (second, np.add(second, 0.2))}
    found = compare(circuit=(0.85, 0.85), chosen=(0.8, 0.6), **twins)
    assert found.interval[0] > 0
    assert max(row.score for row in found.leaderboard if row.side == "classical") < 0.85
    assert found.verdict == "no_evidence"
    assert [fold.classical_choice for fold in found.folds] == ["chosen"] * 4
