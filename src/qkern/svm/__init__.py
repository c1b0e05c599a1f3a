"""The compiled SVM solver, for a whole path of C."""

from qkern.svm.multiclass import Path, TrainingSet, class_scores, pair_margins
from qkern.svm.regression import RegressionSet

__all__ = ["Path", "RegressionSet", "TrainingSet", "class_scores", "pair_margins"]
