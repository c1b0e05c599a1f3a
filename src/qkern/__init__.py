"""Quantum kernel methods: does one help on your data, and with which settings?

Names are imported when they are first used, so that ``import qkern`` and ``qkern --help`` are
instant. They are listed once, in ``__init__.pyi``.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
