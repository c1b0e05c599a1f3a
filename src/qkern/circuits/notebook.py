"""How maps, kernels and models show their circuits in a notebook."""

from collections.abc import Callable
from html import escape
from typing import Any

from sklearn.base import BaseEstimator

from qkern.circuits.drawing import as_svg
from qkern.circuits.finding import Circuit, find_circuits
from qkern.circuits.program import Program
from qkern.errors import InputError

_MOST_DRAWN = 3  # circuits of a sum or product of kernels
#: The numbers of features that an example tries in turn. Parameters such as edges rule some out.
_EXAMPLE_WIDTHS = (3, 4, 2, 1, *range(5, 33))
#: What a map raises on a width or a parameter that does not suit it. It may be the user's own.
_MISFITS = (LookupError, TypeError, ValueError)


class DrawsCircuit(BaseEstimator):
    """Adds the diagram of any circuit that an estimator holds to scikit-learn's view of it.

    Jupyter asks for the bundle, and other viewers for the HTML alone. Neither has a diagram after
    ``sklearn.set_config(display="text")``.
    """

    def _repr_mimebundle_(self, **kwargs: Any) -> dict[str, str]:
        bundle = super()._repr_mimebundle_(**kwargs)
        if "text/html" in bundle:
            bundle["text/html"] += diagrams(self)
        return bundle

    @property
    def _repr_html_(self) -> Callable[[], str]:
        parameters = super()._repr_html_  # missing where the display is text
        return lambda: parameters() + diagrams(self)


def diagrams(given: Any) -> str:
    """The HTML for each circuit that an object holds, or for the reason why it cannot be drawn."""
    try:
        circuits = list(find_circuits(given))
        parts = [_figure(circuit) for circuit in circuits[:_MOST_DRAWN]]
    except _MISFITS as error:
        return f"<p>The circuit cannot be drawn. {escape(str(error))}</p>"
    if len(circuits) > _MOST_DRAWN:
        parts.append(f"<p>These are the first {_MOST_DRAWN} of its {len(circuits)} circuits.</p>")
    return "".join(parts)


def _figure(circuit: Circuit) -> str:
    if circuit.n_features is None:
        n_features, program = _example(circuit)
        caption = "This is an example for {}. The real circuit takes its width from the data."
    else:
        n_features, program = circuit.n_features, circuit.program(circuit.n_features)
        caption = "This is the circuit for a row of {}."
    features = "1 feature" if n_features == 1 else f"{n_features:,} features"
    return f"<div><p>{caption.format(features)}</p>{as_svg(program)}</div>"


def _example(circuit: Circuit) -> tuple[int, Program]:
    """The first number of features that suits the circuit and its weights, and that program."""
    failures = []
    for n_features in _EXAMPLE_WIDTHS:
        try:
            if circuit.weights is not None:
                circuit.weights(n_features)
            return n_features, circuit.program(n_features)
        except _MISFITS as error:
            failures.append(error)
    raise InputError(f"No small example fits it. With 3 features: {failures[0]}")
