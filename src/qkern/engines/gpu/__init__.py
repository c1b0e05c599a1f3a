"""Exact simulation of whole states on an NVIDIA graphics card.

Only `engine` can be imported without CuPy.
"""

from qkern.engines.gpu.engine import GPU, CardError

__all__ = ["GPU", "CardError"]
