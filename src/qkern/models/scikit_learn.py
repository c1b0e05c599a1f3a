"""The objects of scikit-learn that a model file may hold, and what is stored of each.

A pickle, like a file of skops, copies all that an object holds, and needs the release of
scikit-learn that wrote it. Here only the chosen parameters and the state that predictions need are
stored, so that a file outlives that release.
"""

import warnings
from copy import copy, deepcopy
from importlib import import_module
from inspect import signature
from typing import Any

import numpy as np

from qkern.checks import check_choice, check_count
from qkern.kernels import Kernel

#: Each module is imported only for a file that needs it.
_CLASSES = {
    "pipeline": ["Pipeline"],
    "preprocessing": ["StandardScaler", "MinMaxScaler", "KernelCenterer", "LabelBinarizer"],
    "decomposition": ["PCA", "KernelPCA"],
    "linear_model": ["LogisticRegression", "Ridge"],
    "svm": ["LinearSVC", "SVC", "SVR", "OneClassSVM"],
    "kernel_ridge": ["KernelRidge"],
    "calibration": [
        "CalibratedClassifierCV",
        "_CalibratedClassifier",
        "_SigmoidCalibration",
        "_TemperatureScaling",
    ],
    "isotonic": ["IsotonicRegression"],
    "frozen": ["FrozenEstimator"],
    "multiclass": ["OneVsRestClassifier", "OneVsOneClassifier", "_ConstantPredictor"],
    "multioutput": ["MultiOutputRegressor"],
    "model_selection": ["FixedThresholdClassifier", "KFold", "StratifiedKFold"],
    "gaussian_process": ["GaussianProcessRegressor", "GaussianProcessClassifier"],
    "gaussian_process._gpc": ["_BinaryGaussianProcessClassifierLaplace"],
    "gaussian_process.kernels": [
        "RBF",
        "Matern",
        "RationalQuadratic",
        "ExpSineSquared",
        "DotProduct",
        "ConstantKernel",
        "WhiteKernel",
        "Sum",
        "Product",
        "Exponentiation",
    ],
}
MODULES = {name: f"sklearn.{module}" for module, names in _CLASSES.items() for name in names}

_LIBSVM = ["SVC", "SVR", "OneClassSVM"]
_LIBSVM_ROWS = "_BaseLibSVM__Xfit"  # An SVM whose kernel is a function keeps its rows here.
_LIBSVM_STATE = [
    "_sparse",
    "_gamma",
    "_n_support",
    "_dual_coef_",
    "_intercept_",
    "_probA",
    "_probB",
]
_PRIVATE_STATE = {
    "KernelPCA": ["_centerer"],
    "GaussianProcessRegressor": ["_y_train_mean", "_y_train_std"],
    **{name: [*_LIBSVM_STATE, _LIBSVM_ROWS] for name in _LIBSVM},
}
_MOST_JOBS = 1024


def find_class(name: str) -> Any:
    return getattr(import_module(MODULES[name]), name)


def private_state(name: str) -> list[str]:
    """The attributes that a class predicts with, though their names do not mark them as learned."""
    # The first one holds what the user chose with `set_output`.
    return ["_sklearn_output_config", *_PRIVATE_STATE.get(name, [])]


def take_apart(model: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    """An object's parameters and attributes.

    Parameters at their defaults are left out, since a later release may have removed them.
    """
    state = _with_pinned_kernels(dict(model.__getstate__() or {}))
    parameters = {}
    for name, declared in signature(type(model)).parameters.items():
        value = state[name]
        if type(value) is not type(declared.default) or repr(value) != repr(declared.default):
            parameters[name] = value
    return parameters, state


def put_together(name: str, parameters: dict[str, Any], state: dict[str, Any]) -> Any:
    """Rebuild the object that `take_apart` was given, or refuse parts that are unsafe to use."""
    kind = find_class(name)
    known = signature(kind).parameters
    # "deprecated" is the default that scikit-learn gives a parameter before it removes it.
    chosen = {
        key: value
        for key, value in parameters.items()
        if not (isinstance(value, str) and value == "deprecated")
    }
    for key in chosen.keys() - known.keys():
        warnings.warn(
            f"The saved {name} has {key}={chosen.pop(key)!r}, which this release of scikit-learn "
            "does not take. It is loaded without it.",
            stacklevel=2,
        )
    if chosen.get("n_jobs") is not None:
        check_count("n_jobs", chosen["n_jobs"], least=-_MOST_JOBS, most=_MOST_JOBS)
    if "response_method" in chosen:  # It names a method that predictions will call.
        methods = "auto", "decision_function", "predict_proba"
        check_choice("response_method", chosen["response_method"], methods)
    model = kind(**chosen)
    vars(model).update(state)
    if name in _LIBSVM and state and not _is_safe_for_libsvm(model):
        raise ValueError("The support vectors and their coefficients do not fit together.")
    return copy(model)  # A copy rebuilds what the state leaves out, such as an interpolator.


def _with_pinned_kernels(state: dict[str, Any]) -> dict[str, Any]:
    """Let a fitted estimator's quantum kernels hold their random initial states, not only seeds."""
    if _LIBSVM_ROWS in state and isinstance(state["kernel"], Kernel):
        state[_LIBSVM_ROWS] = np.asarray(state[_LIBSVM_ROWS], dtype=float)
        state["n_features_in_"] = state[_LIBSVM_ROWS].shape[1]
        state["kernel"] = state["kernel"].pinned(state["n_features_in_"])
    elif "X_train_" in state:  # a Gaussian process
        covariance = state["kernel_"] = deepcopy(state["kernel_"])
        for term in covariance, *covariance.get_params().values():
            if isinstance(getattr(term, "kernel", None), Kernel):
                term.kernel = term.kernel.pinned(state["X_train_"].shape[1])
    return state


def _is_safe_for_libsvm(model: Any) -> bool:
    """Check all shapes and positions, since LIBSVM trusts them and would read past its arrays."""
    (n_classes,), (n_support,) = model._n_support.shape, model.support_.shape
    n_pairs, n_rows = n_classes * (n_classes - 1) // 2, model.shape_fit_[0]
    counts = model._n_support.tolist()
    if isinstance(model.kernel, str):
        has_rows = model.kernel == "precomputed" or len(model.support_vectors_) == n_support
    else:
        has_rows = isinstance(model.kernel, Kernel) and len(vars(model)[_LIBSVM_ROWS]) == n_rows
    if type(model).__name__ == "SVC":
        has_counts = min(counts) >= 0 and sum(counts) == n_support
    else:
        has_counts = n_classes == 2
    return (
        has_rows
        and has_counts
        and model._sparse is False
        and n_classes >= 2
        and isinstance(n_rows, int)
        and bool(((model.support_ >= 0) & (model.support_ < n_rows)).all())
        and model._dual_coef_.shape == (n_classes - 1, n_support)
        and model._intercept_.shape == (n_pairs,)
        and model._probA.shape == model._probB.shape in [(0,), (n_pairs,)]
    )
