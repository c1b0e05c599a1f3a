"""The features that a table offers, and how they are prepared from any of its rows."""

from typing import Any

import numpy as np
from sklearn.base import clone

from qkern.data.audit import describe_columns
from qkern.data.examples import Examples
from qkern.data.preparation import Preprocessor
from qkern.studies.families.base import Preparation
from qkern.studies.options import PREPROCESSING

_TURN = 2 * np.pi + 1e-3  # A full turn may have been rounded up.
_MOST_BEYOND = 0.1  # Noise or a slip may take this share of a column of angles past a turn.


class Features:
    """What some rows show of their features. Further keywords are those of `Preprocessor`."""

    def __init__(self, rows: Examples, preprocessing: str, **parameters: Any):
        self._preprocessor = rows.preprocessor(**parameters)
        whole = clone(self._preprocessor).fit(rows.table, rows.y)
        self.notes = describe_columns(whole, rows.features, rows.labels)
        self._preprocessor.set_params(**PREPROCESSING[preprocessing])
        if preprocessing not in ("patterns", "anova"):
            whole = clone(self._preprocessor).fit(rows.table, rows.y)
        self.available = len(whole.get_feature_names_out())

        beyond = (np.abs(whole.encode(rows.table)) > _TURN).mean(axis=0)
        large = [whole.columns_[k] for k in np.flatnonzero(beyond > _MOST_BEYOND)]
        #: The columns that rule out taking the features as angles.
        self.not_angles = [*whole.levels_, *large]

    def preprocessor(self, preparation: Preparation | None, rows: Examples) -> Preprocessor | None:
        """Fitted on these rows, or None for a model that takes the table itself."""
        if preparation is None:
            return None
        prepare = clone(self._preprocessor).set_params(n_features=preparation.width)
        if not preparation.standardized:
            prepare.set_params(standardize=False, clip=False)
        return prepare.fit(rows.table, rows.y)
