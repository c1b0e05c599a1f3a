"""The compiled SVM solver, for a whole path of C."""

from qkern.svm.multiclass import Path, TrainingSet, class_scores

__all__ = ["Path", "TrainingSet", "class_scores"]
