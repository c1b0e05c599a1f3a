"""Random forests and gradient boosting, compiled so that a study can fit hundreds in a second."""

from qkern.trees.ensembles import Grown, boosted_scores, forest_means
from qkern.trees.stored import Ensemble

__all__ = ["Ensemble", "Grown", "boosted_scores", "forest_means"]
