"""Exact simulation of whole states, in compiled code."""

from qkern.engines.statevector.engine import Statevector

__all__ = ["Statevector"]
