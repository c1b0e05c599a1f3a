"""How programs are computed."""

from qkern.checks import check_choice
from qkern.engines.base import Embedding, Engine, Mixture
from qkern.engines.statevector import Statevector

__all__ = ["Embedding", "Engine", "Mixture", "Statevector", "resolve_engine"]


def resolve_engine(engine: Engine | str) -> Engine:
    """The engine that a name stands for."""
    if isinstance(engine, Engine):
        return engine
    check_choice("engine", engine, ("auto", "statevector"))
    return Statevector()
