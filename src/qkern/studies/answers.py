"""What a user's scorer is given in place of a model that does not take the user's table."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import Tags

from qkern.data.columns import as_frame
from qkern.svm import class_scores


def places(X: Any, rows: Any) -> np.ndarray | slice:
    """Where the rows that a scorer asks about stand among those that it was given."""
    if X is rows:
        return slice(None)
    asked, known = (pd.util.hash_pandas_object(as_frame(t), index=False) for t in (X, rows))
    distinct = known.drop_duplicates()
    found = pd.Index(distinct).get_indexer(asked)
    if (found < 0).any():
        raise ValueError("They also answer only for the rows that the scorer is given.")
    return distinct.index.to_numpy()[found]


def taking_given(model: Any, rows: Any, prepared: np.ndarray) -> Any:
    """A model of prepared features, as one that takes the same rows as the user passed them."""
    return make_pipeline(FunctionTransformer(lambda X: prepared[places(X, rows)]), model)


class Answers(BaseEstimator):
    """Margins that are at hand, as the model that a scorer expects."""

    def __init__(self, classes: np.ndarray | None, margins: np.ndarray, rows: Any):
        self.classes_, self.margins, self.rows = classes, margins, rows

    def predict(self, X: Any) -> np.ndarray:
        if self.classes_ is None:
            return self.margins[0, places(X, self.rows)]
        return self.classes_[self._scores(X).argmax(axis=1)]

    def decision_function(self, X: Any) -> np.ndarray:
        scores = self._scores(X)
        return scores[:, 1] if scores.shape[1] == 2 else scores

    def _scores(self, X: Any) -> np.ndarray:
        assert self.classes_ is not None
        return class_scores(self.margins[:, places(X, self.rows)], len(self.classes_))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.estimator_type = "regressor" if self.classes_ is None else "classifier"
        return tags

    def __repr__(self, *_: object) -> str:
        return "a support vector machine"
