"""What qkern has to know of samplers and backends beyond Qiskit's common interface."""

import difflib
import re
import zlib
from collections.abc import Callable
from copy import copy
from numbers import Integral
from typing import Any

import joblib
import numpy as np

from qkern.errors import InputError
from qkern.extras import needing

_SIMULATORS = ("qiskit_aer", "fake_provider", "basic_provider")  # in their backends' modules
_RESEEDED = {("qiskit", "StatevectorSampler"), ("qiskit_aer", "SamplerV2")}


def backend_of(sampler: Any) -> Any:
    """IBM Runtime's sampler has a method for it, Qiskit's a property, and Aer's neither."""
    own = getattr(sampler, "backend", None)
    return own() if callable(own) and not hasattr(own, "target") else own


def is_simulator(backend: Any) -> bool:
    modules = " ".join(kind.__module__ for kind in type(backend).__mro__)
    return backend is None or any(name in modules for name in _SIMULATORS)


def source_name(sampler: Any, backend: Any) -> str:
    """Equal for those whose results may stand in for each other.

    A simulator's options hold its noise. A device's hold limits, which must be free to change.
    """
    name = getattr(backend, "name", "")
    if not is_simulator(backend):
        return name
    model = getattr(getattr(sampler, "_backend", None), "name", "")  # Aer's has no other sign of it
    return f"{name} {type(sampler)} {model} {joblib.hash(getattr(sampler, 'options', None))}"


def job_finder(backend: Any) -> Callable[[str], Any] | None:
    service = getattr(backend, "service", None)
    return getattr(service, "job", None) or getattr(backend, "retrieve_job", None)


def submit(sampler: Any, circuit: Any, values: np.ndarray, shots: int) -> Any:
    """Run one job.

    With an int for a seed, Qiskit's sampler repeats its noise in every circuit, and Aer's in every
    job. So a copy gets a seed from the job, through the one attribute that can set it.
    """
    kind = type(sampler).__module__.partition(".")[0], type(sampler).__name__
    if kind in _RESEEDED and isinstance(sampler.seed, Integral):
        sampler, rng = (
            copy(sampler),
            np.random.default_rng([sampler.seed, zlib.crc32(values.tobytes())]),
        )
        sampler._seed = rng if kind[0] == "qiskit" else int(rng.integers(2**31))
    return sampler.run([(circuit, values)], shots=shots)


def snapshot(name: str) -> Any:
    """The fake backend of an IBM device, whose name may start with ibm or fake."""
    with needing("qiskit", "A cost estimate"):
        from qiskit_ibm_runtime import fake_provider

    known = {
        kind.backend_name.removeprefix("fake_"): kind
        for kind in vars(fake_provider).values()
        if isinstance(getattr(kind, "backend_name", None), str)
    }
    if (short := re.sub("^(ibmq?|fake)_?", "", name.lower())) in known:
        return known[short]()
    hint = "".join(f" Did you mean {c}?" for c in difflib.get_close_matches(short, known, 1))
    raise InputError(
        f"There is no backend {name!r}.{hint} The names are {', '.join(sorted(known))}."
    )
