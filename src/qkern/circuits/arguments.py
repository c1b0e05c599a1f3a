"""What a feature map or an ansatz notices about the arguments that it is made with."""

import warnings
from inspect import Parameter, signature
from numbers import Integral
from typing import Any, Self

from sklearn.base import BaseEstimator

from qkern.circuits.fingerprints import is_built_in
from qkern.errors import InputError

#: The names under which other libraries take a map's width.
_WIDTHS = ("n_qubits", "num_qubits", "feature_dimension", "n_features", "num_features")


class NotesArguments(BaseEstimator):
    """Remembers which parameters the user has given, and answers attempts to give a width.

    Their values cannot tell ``IQP(bandwidth=1.0)`` from ``IQP()``, but a study must: it keeps the
    first one's bandwidth and searches the second one's. The names are noted in ``__new__``, so that
    a subclass's ``__init__`` has nothing to do but store its arguments.
    """

    _given: tuple[str, ...]  # sorted, so that equal maps have equal pickles

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        self = super().__new__(cls)
        positional = list(signature(cls.__init__).parameters)[1 : 1 + len(args)] if args else []
        self._given = tuple(sorted({*positional, *kwargs}))
        if is_built_in(self):
            _refuse_width_by_name(cls, kwargs)
            if args and isinstance(args[0], Integral) and int(args[0]) > 1:
                _question_width_by_position(cls, int(args[0]), positional)
        return self

    def set_params(self, **params: Any) -> Self:
        """Set parameters, which then count as given by the user.

        Parameters
        ----------
        **params : dict
            The new values, by the parameters' names.

        Returns
        -------
        self : FeatureMap
            The same map.
        """
        super().set_params(**params)
        self._given = tuple(sorted({*self._given, *params}))
        return self

    def __sklearn_clone__(self) -> Self:
        copy = super().__sklearn_clone__()  # passes every parameter, so all would count as given
        copy._given = self._given
        return copy


def given_parameters(estimator: NotesArguments) -> dict[str, Any]:
    """The optional parameters that were passed or set, or assigned a value of their own."""
    declared = signature(type(estimator).__init__).parameters
    return {
        name: value
        for name, value in estimator.get_params(deep=False).items()
        if declared[name].default is not Parameter.empty
        and (name in estimator._given or repr(value) != repr(declared[name].default))
    }


def _width_advice(cls: Any) -> str:
    advice = "A circuit takes its width from the number of columns in the data."
    if "qubits" in signature(cls.__init__).parameters:
        return f"{advice} To put the features on another number of qubits, give qubits=."
    return f"{advice} Write qk.{cls.__name__}(), and select columns to use fewer qubits."


def _refuse_width_by_name(cls: type, kwargs: dict[str, Any]) -> None:
    for name in _WIDTHS:
        if name in kwargs:
            raise InputError(f"{cls.__name__} has no parameter {name}. {_width_advice(cls)}")


def _question_width_by_position(cls: type, number: int, positional: list[str]) -> None:
    """Qiskit's maps take their width first. Where the number is valid here, it only warns."""
    call = f"qk.{cls.__name__}({number})"
    first = positional[0] if positional else None
    if first in (None, "paulis"):
        raise InputError(f"{call} does not set the number of qubits. {_width_advice(cls)}")
    if first in ("bandwidth", "time", "offset", "reps"):
        warnings.warn(
            f"{call} sets {first}={number}, and not the number of qubits. {_width_advice(cls)} If "
            f"you do mean the {first}, write {first}={number}.",
            stacklevel=3,
        )
