"""What the user's code is given: a configuration, and for a scorer a model of the user's table."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import Tags

from qkern.data.columns import as_frame
from qkern.svm import class_scores


def computing_config() -> dict[str, Any]:
    """scikit-learn's configuration, without the settings that only say how things are shown."""
    shown = "display", "print_changed_only"
    return {name: value for name, value in get_config().items() if name not in shown}


def answers_for(X: Any, rows: Any, answers: np.ndarray) -> np.ndarray:
    """Of the answers for all of a scorer's ``rows``, those for the X that it asks about."""
    if X is rows:
        return answers
    asked, known = (pd.util.hash_pandas_object(as_frame(t), index=False) for t in (X, rows))
    if asked.equals(known):
        return answers
    distinct = known.drop_duplicates()
    found, own = (pd.Index(distinct).get_indexer(hashes) for hashes in (asked, known))
    if (found < 0).any():
        raise ValueError("They answer only for the rows that the scorer is given.")
    answered = answers[distinct.index]
    if not np.allclose(answered[own], answers):  # as with measurements or shots
        raise ValueError("Equal rows have different answers. Predict all of X, and then select.")
    return answered[found]


def taking_given(model: Any, rows: Any, prepared: np.ndarray) -> Any:
    """A model of prepared features, as one that takes the same rows as the user passed them."""
    return make_pipeline(FunctionTransformer(lambda X: answers_for(X, rows, prepared)), model)


class Answers(BaseEstimator):
    """Margins that are at hand, as the model that a scorer expects."""

    def __init__(self, classes: np.ndarray | None, margins: np.ndarray, rows: Any):
        self.classes_, self.margins, self.rows = classes, margins, rows

    def predict(self, X: Any) -> np.ndarray:
        if self.classes_ is None:
            return answers_for(X, self.rows, self.margins[0])
        return self.classes_[self._scores(X).argmax(axis=1)]

    def decision_function(self, X: Any) -> np.ndarray:
        scores = self._scores(X)
        return scores[:, 1] if scores.shape[1] == 2 else scores

    def _scores(self, X: Any) -> np.ndarray:
        assert self.classes_ is not None
        return class_scores(answers_for(X, self.rows, self.margins.T).T, len(self.classes_))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.estimator_type = "regressor" if self.classes_ is None else "classifier"
        return tags

    def __repr__(self, *_: object) -> str:
        return "one of qkern's models"
