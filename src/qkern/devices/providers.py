"""Finding a device: Qiskit's snapshot of one, or the real one through IBM's service."""

import difflib
import re
from typing import Any

from qkern.errors import InputError
from qkern.extras import needing


def as_backend(given: Any) -> Any:
    """A backend as it is, or the snapshot that a name stands for."""
    if hasattr(given, "target"):
        return given
    known, short = _snapshots(), _short(str(given))
    if short in known:
        return known[short]()
    hint = "".join(f" Did you mean {c}?" for c in difflib.get_close_matches(short, known, 1))
    raise InputError(
        f"There is no backend {str(given)!r} among Qiskit's snapshots.{hint} In Python, you may "
        f"pass any BackendV2 as backend. The snapshots are {', '.join(sorted(known))}."
    )


def snapshot_name(backend: Any) -> str | None:
    """What ``--backend`` calls a backend, if Qiskit has a snapshot of it."""
    return _short(backend.name) if _short(backend.name) in _snapshots() else None


def _short(name: str) -> str:
    return re.sub("^(ibmq?|fake)_?", "", name.lower())


def _snapshots() -> dict[str, type]:
    with needing("qiskit", "A cost estimate"):
        from qiskit_ibm_runtime import fake_provider

    return {
        _short(kind.backend_name): kind
        for kind in vars(fake_provider).values()
        if isinstance(getattr(kind, "backend_name", None), str)
    }


def real_backend(name: str) -> Any:
    """An IBM device, through the account that Qiskit has saved."""
    with needing("qiskit", "Running a plan"):
        from qiskit_ibm_runtime import QiskitRuntimeService

    try:
        return QiskitRuntimeService().backend(name)
    except Exception as error:  # Its errors for accounts, names and connections share no base.
        raise InputError(
            f"The device {name!r} cannot be reached. {error} qkern uses the account that "
            "QiskitRuntimeService.save_account has stored."
        ) from error


def runtime_sampler(backend: Any) -> Any:
    with needing("qiskit", "Running a plan"):
        from qiskit_ibm_runtime import SamplerV2

    return SamplerV2(backend)
