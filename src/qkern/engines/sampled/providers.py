"""What qkern has to know of samplers and backends beyond Qiskit's common interface."""

import zlib
from collections.abc import Callable
from copy import copy
from math import ceil, prod
from numbers import Integral, Real
from typing import Any

import numpy as np

from qkern.errors import InputError

#: A backend is a simulator if the module of its class, or of a base class, has one of these names
#: in it.
_SIMULATORS = ("qiskit_aer", "fake_provider", "basic_provider")
_LOCAL_PRIMITIVES = {
    ("qiskit", "StatevectorSampler"),
    ("qiskit", "StatevectorEstimator"),
    ("qiskit_aer", "SamplerV2"),
    ("qiskit_aer", "EstimatorV2"),
}


def backend_of(sampler: Any) -> Any:
    """IBM Runtime's sampler has a method for it, Qiskit's a property, and Aer's neither."""
    own = getattr(sampler, "backend", None)
    return own() if callable(own) and not hasattr(own, "target") else own


def running_backend(primitive: Any, backend: Any) -> Any:
    """Where a primitive's jobs run, which need not be the ``backend`` that they are transpiled for.

    It is None for Qiskit's reference sampler.
    """
    if kind_of(primitive) in _LOCAL_PRIMITIVES:
        return getattr(primitive, "_backend", None)  # Aer's has no public sign of its simulator.
    own = backend_of(primitive)
    return backend if own is None else own


def is_simulator(backend: Any) -> bool:
    modules = " ".join(kind.__module__ for kind in type(backend).__mro__)
    return backend is None or any(name in modules for name in _SIMULATORS)


def is_free(primitive: Any) -> bool:
    """Whether a primitive is known to simulate. A user's wrapper may hide a real device."""
    own = backend_of(primitive)
    return kind_of(primitive) in _LOCAL_PRIMITIVES or (own is not None and is_simulator(own))


def option(primitive: Any, path: str) -> Any:
    """One of IBM Runtime's options, such as "execution.rep_delay", or None if it is not set."""
    value = getattr(primitive, "options", None)
    for name in path.split("."):
        value = getattr(value, name, None)
    is_set = isinstance(value, Real | str) and value != "auto"
    return value if is_set else None


def executed_shots(primitive: Any, shots: int) -> int:
    """The shots that a sampler's circuit gets when ``shots`` are asked for."""
    if option(primitive, "twirling.enable_gates") or option(primitive, "twirling.enable_measure"):
        return prod(twirling_split(primitive, shots))
    return shots


def twirling_split(primitive: Any, shots: int) -> tuple[int, int]:
    """How many random variants of a circuit twirling runs, and how often it runs each.

    That rounds the shots up. The rule is that of IBM Runtime's ``TwirlingOptions``.
    """
    variants = option(primitive, "twirling.num_randomizations")
    each = option(primitive, "twirling.shots_per_randomization")
    if each is None:
        each = ceil(shots / variants) if variants else max(64, ceil(shots / 32))
    if variants is None:
        variants = ceil(shots / each)
    if variants * each < shots:
        raise InputError(
            f"The twirling options allow {variants:,} x {each:,} shots, which is fewer than "
            f'shots={shots:,}. Lower shots, or leave one of the two options at "auto".'
        )
    return variants, each


def job_finder(backend: Any) -> Callable[[str], Any] | None:
    service = getattr(backend, "service", None)
    return getattr(service, "job", None) or getattr(backend, "retrieve_job", None)


def reseeded(primitive: Any, values: np.ndarray) -> Any:
    """The primitive that runs a job of these parameter values.

    With an int for a seed, Qiskit's sampler repeats its noise in every circuit, and its estimator
    and Aer's sampler in every job. So a copy gets a seed from the job, through the one attribute
    that can set it.
    """
    kind = kind_of(primitive)
    if kind not in _LOCAL_PRIMITIVES or not isinstance(getattr(primitive, "seed", None), Integral):
        return primitive
    rng = np.random.default_rng([primitive.seed, zlib.crc32(values.tobytes())])
    primitive = copy(primitive)
    primitive._seed = rng if kind[0] == "qiskit" else int(rng.integers(2**31))
    return primitive


def kind_of(primitive: Any) -> tuple[str, str]:
    """The package and the name of its class."""
    return type(primitive).__module__.partition(".")[0], type(primitive).__name__
