"""Engines by name."""

from qkern.checks import check_choice
from qkern.engines.base import Engine
from qkern.engines.statevector import Statevector


def resolve_engine(engine: Engine | str) -> Engine:
    """The engine that a name stands for."""
    if isinstance(engine, Engine):
        return engine
    check_choice("engine", engine, ("auto", "statevector"))
    return Statevector()
