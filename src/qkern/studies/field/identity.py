"""Digests of what objects hold, which are equal from one run of a script to the next.

An object is taken apart as `pickle` would, except that the user's functions and classes count by
their code and by everything that it names. A library's count by their name, file and version.
"""

import copyreg
import dis
import site
import sys
import sysconfig
from collections.abc import Iterator
from functools import cache, cached_property
from hashlib import sha256
from importlib import import_module
from inspect import getattr_static
from pathlib import Path
from types import CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any

from qkern.circuits.assembly import as_feature_map, is_qiskit_circuit
from qkern.folders import UNKNOWN

_PLAIN = (type(None), bool, int, float, complex, str)
#: Python keeps these in a class for itself, and adds some of them only when they are first needed.
_BOOKKEEPING = {
    *("__dict__", "__weakref__", "__doc__", "__firstlineno__", "__annotations__"),
    *("__slotnames__", "_abc_impl"),
}
_LIBRARY_FOLDERS: list[str | Path] = [
    Path(__file__).parents[2],
    sysconfig.get_path("stdlib"),
    site.getusersitepackages(),
    *site.getsitepackages(),
]


class Content:
    """The ``digest`` of some values, which is `UNKNOWN` if any part of them cannot be read."""

    def __init__(self, *values: Any):
        self.has_own_code = False
        self._seen: dict[int, tuple[Any, str]] = {}  # Holding an object keeps its id its own.
        try:
            self.digest = self._digest(values)[:16]
        except Exception:  # An object that cannot be taken apart raises whatever it likes.
            self.digest = UNKNOWN
        self._seen.clear()

    def __reduce__(self) -> tuple[Any, ...]:
        """As a part of other content, it stands for its values."""
        if self.digest == UNKNOWN:
            raise TypeError("Its values could not be read.")
        return str, (self.digest,)

    def _digest(self, value: Any) -> str:
        if type(value) in _PLAIN:
            return repr(value)
        if type(value) is bytes:
            return sha256(value).hexdigest()
        if id(value) not in self._seen:
            self._seen[id(value)] = value, "itself"
            parts = [self._digest(part) for part in self._parts(value)]
            if isinstance(value, set | frozenset):
                parts.sort()
            described = repr([type(value).__name__, parts])
            self._seen[id(value)] = value, sha256(described.encode()).hexdigest()
        return self._seen[id(value)][1]

    def _parts(self, value: Any) -> list[Any]:
        if type(value) in (list, tuple, set, frozenset):
            return list(value)
        if type(value) in (dict, MappingProxyType):
            return list(value.items())
        if isinstance(value, ModuleType | type | FunctionType):
            return self._definition(value)
        if isinstance(value, CodeType):
            return [value.co_code, value.co_consts, value.co_names, value.co_varnames]
        if isinstance(value, property):
            return [value.fget, value.fset]
        if isinstance(value, cached_property):
            return [value.func]
        if getattr_static(value, "__wrapped__", None):  # A cache, a compiler or a static method
            return [type(value), value.__wrapped__]
        if is_qiskit_circuit(value):  # Its parameters have random ids.
            return [as_feature_map(value)]
        reduce = copyreg.dispatch_table.get(type(value))
        reduced = reduce(value) if reduce else value.__reduce_ex__(4)
        if isinstance(reduced, str):
            return [getattr(value, "__module__", None), reduced]
        return [list(part) if isinstance(part, Iterator) else part for part in reduced]

    def _definition(self, value: Any) -> list[Any]:
        is_module = isinstance(value, ModuleType)
        library = _library(value.__name__ if is_module else value.__module__)
        name = value.__name__ if is_module else value.__qualname__
        if library is not None and "<" not in name:  # A nested definition may hold the user's data.
            return [library, name]
        self.has_own_code |= library is None
        if is_module:
            return [(key, part) for key, part in vars(value).items() if not key.startswith("__")]
        if isinstance(value, type):
            members = sorted(vars(value).keys() - _BOOKKEEPING)
            return [name, value.__bases__, [(key, vars(value)[key]) for key in members]]
        closure = [cell.cell_contents for cell in value.__closure__ or ()]
        named = [] if library else list(_named(value.__code__, value.__globals__))
        return [value.__code__, value.__defaults__, value.__kwdefaults__, closure, named]


def _named(code: CodeType, namespace: dict[str, Any]) -> Iterator[Any]:
    """The globals that some code reads, and the modules that it imports."""
    for step in dis.get_instructions(code):
        if step.opname in ("LOAD_GLOBAL", "LOAD_NAME") and step.argval in namespace:
            yield namespace[step.argval]
        elif step.opname == "IMPORT_NAME":
            yield import_module(step.argval)
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _named(inner, namespace)


@cache
def _library(name: str) -> str | None:
    """What identifies an installed module, or None if the module is the user's own."""
    if name in sys.builtin_module_names:
        return name
    file = getattr(sys.modules.get(name), "__file__", None)
    if name == "__main__" or not file:
        return None
    if not any(Path(file).is_relative_to(folder) for folder in _LIBRARY_FOLDERS):
        return None
    version = getattr(sys.modules[name.partition(".")[0]], "__version__", "")
    return f"{name} {version} {sha256(Path(file).read_bytes()).hexdigest()}"
