"""Matrix product states, for wide circuits with little entanglement."""

from qkern.engines.mps.engine import MPS

__all__ = ["MPS"]
